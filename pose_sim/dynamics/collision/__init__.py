"""Where shapes touch, or may within a step: from the candidate pairs to each pair's points."""
