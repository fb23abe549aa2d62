"""Small traces in each format, and the generator of the synthetic demo. Installed as `toolsift_samples`."""
