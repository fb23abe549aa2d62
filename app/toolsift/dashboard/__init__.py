"""The Streamlit dashboard. `launch.serve` starts it, `frame` draws what every page shares."""
