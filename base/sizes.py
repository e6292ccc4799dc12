"""Sizes, as the paper counts them."""


def storage_mb(parameters: int) -> float:
    """The paper's S: four bytes a parameter, in units of 1024² bytes."""
    return parameters * 4 / 1024**2
