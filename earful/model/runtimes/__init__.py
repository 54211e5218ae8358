"""The ways to run a network: the int8 graph on a CPU, CUDA graphs on a GPU, or plain torch."""
