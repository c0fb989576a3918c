"""The simulator beside a real robot: comparison, fitting and retargeting."""
