"""The simulator beside a real robot: logs, comparison, fitting and retargeting."""
