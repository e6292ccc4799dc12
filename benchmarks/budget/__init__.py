"""Hold files and networks to the sizes and accuracies in a project's pyproject.toml; see docs/bench.md."""

from svdcnn.benchmarks.budget.check import Budget, Check, FloorCheck, check_budget

__all__ = ["Budget", "Check", "FloorCheck", "check_budget"]
