"""A simulated disease trial with known truth, for the demo, tests and benchmarks."""

from geoleaf.simulation.trial import SimulatedTrial, simulate_trial

__all__ = ["SimulatedTrial", "simulate_trial"]
