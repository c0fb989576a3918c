# Send all four the same target, and compare. They sag by gravity's torque over their stiffness.
joints:
  joint0: {stiffness: 50, damping: 1}    # Soft: overshoots and rings.
  joint1: {stiffness: 50, damping: 10}   # As soft, and damped.
  joint2: {stiffness: 400, damping: 20}  # Stiff.
  joint3: {stiffness: 0, damping: 5}     # A velocity drive.
