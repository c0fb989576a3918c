# A legged robot's drives are soft springs, whose targets its controller moves.
base: on_ground
joints:
  "*_roll": {stiffness: 80, damping: 2, armature: 0.01}
  "*_pitch": {stiffness: 80, damping: 2, armature: 0.01, initial_position: 0.8}
  "*_knee": {stiffness: 80, damping: 2, armature: 0.01, initial_position: -1.6}
