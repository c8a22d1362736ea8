import copy

import pytest
import torch
from torch import nn

import geoleaf
from geoleaf.core.events import Progress
from geoleaf.models.torch_backend import placement
from geoleaf.training.loop import new_optimiser
from geoleaf.training.settings import CommonSettings
from tests.support import dotted, spotted

NETWORKS = {
    "semantic": {"encoder": "tu-test_resnet", "options": {"encoder_depth": 3, "decoder_channels": [8, 8, 8]}},
    "patch": {
        "architecture": "patch",
        "encoder": "tu-resnet18",
        "options": {"window_px": 64, "reduction": 1},
    },
    "instance": {"encoder": "test_resnet", "options": dotted.TINY},
}


@pytest.fixture
def unset_memory_is_nan():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


@pytest.mark.parametrize("name", ["sgd", "adam", "adamw"])
def test_a_first_step_that_overflows_half_precision_leaves_no_trace(name, unset_memory_is_nan):
    def trained(network, loss_factors):
        optimiser = new_optimiser(network, CommonSettings(optimiser=name), fused=True)
        scaler = torch.amp.GradScaler("cpu")
        for factor in loss_factors:
            optimiser.zero_grad()
            scaler.scale(network(torch.ones(2, 4)).square().sum() * factor).backward()
            scaler.unscale_(optimiser)
            scaler.step(optimiser)
            scaler.update()
        return network.weight

    start = nn.Linear(4, 3)
    after_overflow = trained(copy.deepcopy(start), [torch.inf, 1, 1])
    assert not torch.equal(after_overflow, start.weight)
    torch.testing.assert_close(after_overflow, trained(copy.deepcopy(start), [1, 1]))


@pytest.mark.parametrize("kind", ["semantic", "patch", "instance"])
def test_in_the_layout_for_apple_gpus_batch_norm_sees_only_contiguous_tensors(kind, tmp_path, monkeypatch):
    layout = placement.memory_layout(torch.device("mps"))
    monkeypatch.setattr(placement, "memory_layout", lambda device: layout)
    settings = {"pretrained": False, "chip_px": 64, "batch_size": 2, "epochs": 1, "steps_per_epoch": 1}
    settings["network"] = NETWORKS[kind]
    source = dotted if kind == "instance" else spotted
    contiguous = []

    def watch(module, inputs):
        if isinstance(module, nn.BatchNorm2d) and torch.is_grad_enabled():
            contiguous.append(inputs[0].is_contiguous())

    def stop_before_saving(event):
        if isinstance(event, Progress) and (event.stage, event.done) == ("Training", 1):
            raise KeyboardInterrupt

    with nn.modules.module.register_module_forward_pre_hook(watch), pytest.raises(KeyboardInterrupt):
        geoleaf.train(
            source.dataset([source.sample(0)]),
            tmp_path / "model",
            task="instance" if kind == "instance" else None,
            settings=settings,
            device="cpu",
            progress=stop_before_saving,
        )
    assert contiguous and all(contiguous)
