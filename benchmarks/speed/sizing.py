"""The hardware for a steady rate, from what the other parts measured."""

from math import ceil

from benchmarks.speed.bench import Bench
from earful.model.cores import usable_cores

RATES = (100, 6000, 100_000)
# Latency is measured at half of the full load, so that is what a machine is given.
LOAD = 0.5


def measure(bench: Bench) -> None:
    if not {"Kafka", "Kafka without the network"} <= bench.rates.keys():
        print("\nSizing needs the part `interfaces` in the same run.")
        return
    cores = usable_cores()
    a_core = LOAD * bench.rates["Kafka"] / cores
    a_worker = LOAD * bench.rates["Kafka without the network"]
    a_gpu = LOAD * bench.rates.get("gpu", 40_000)
    bench.table("sizing", "comments/s", "on CPUs", "with GPUs")
    for rate in RATES:
        needed, workers = ceil(rate / a_core), ceil(rate / a_worker)
        on_cpus = f"{cores} cores (measured)" if needed <= cores else f"{needed} cores (projected)"
        with_gpus = f"GPUs: {ceil(rate / a_gpu)}, workers: {workers}, cores: {workers * cores}"
        bench.row(
            f"{rate:,}", on_cpus, f"{with_gpus} (projected)" if needed > cores else "none needed"
        )
