"""The command line as an install without the torch extra runs it."""

import sys

_CODE = """
from importlib.machinery import PathFinder

find = PathFinder.find_spec
missing = {"torch", "torchvision", "onnx", "safetensors"}
PathFinder.find_spec = lambda name, *rest, **named: None if name in missing else find(name, *rest, **named)

from geoleaf.cli.app import main

main()
"""
GEOLEAF = [sys.executable, "-c", _CODE]
