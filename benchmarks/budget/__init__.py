"""Hold files and networks to the sizes in a project's pyproject.toml; see docs/budget.md."""

from svdcnn.benchmarks.budget.check import Budget, Check, check_budget

__all__ = ["Budget", "Check", "check_budget"]
