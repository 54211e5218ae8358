"""The services, on loopback. Each has `add`, `options`, `fault` and `generous`."""
