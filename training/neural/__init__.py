"""The trainer of networks with convs, and the teacher: the only part of training that imports torch."""
