# One freedom, so one drive: the crank's, with automatic gains.
joints:
  coupler_joint: {stiffness: 0, damping: 0}
  rocker_joint: {stiffness: 0, damping: 0}
extra_joints:
  - name: closure
    joint_type: hinge
    link1_name: coupler
    link2_name: rocker
    translation_in_link1: [0.26, 0, 0]
    translation_in_link2: [0.2, 0, 0]
    axis: [0, 1, 0]
