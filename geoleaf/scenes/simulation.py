"""The documented name of the trial simulator, whose code is in `geoleaf.simulation`."""

from geoleaf.simulation import SimulatedTrial, simulate_trial

__all__ = ["SimulatedTrial", "simulate_trial"]
