# The bundled arm, with its fingers closed, 18 mm above a table that slopes by 1°.
objects:
  table: {box: [0.4, 0.5, 0.04], pose: [0.48, 0, 0.315, 0.008727, 0, 0, 0.999962], friction: 0.3}
contact:
  stiffness: 2000  # At each of the fingertips' eight corners: as soft as a folded cloth.
joints:
  finger_joint: {initial_position: 0}
