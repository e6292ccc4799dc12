import hypothesis
import torch

torch.set_num_threads(1)  # pytest-xdist already fills the cores

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
