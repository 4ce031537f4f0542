"""The EM driver: trace, stopping rule and acceleration."""
