# finger_joint turns the left crank, and the right one mimics it. The rockers keep the pads parallel.
joints:
  "*_finger_joint": {stiffness: 0, damping: 0}
  "*_rocker_joint": {stiffness: 0, damping: 0}
extra_joints:
  - name: left_closure
    joint_type: hinge
    link1_name: left_finger
    link2_name: left_rocker
    translation_in_link1: [-0.02, 0, 0]
    translation_in_link2: [0, 0, 0.06]
    axis: [0, 1, 0]
  - name: right_closure
    joint_type: hinge
    link1_name: right_finger
    link2_name: right_rocker
    translation_in_link1: [0.02, 0, 0]
    translation_in_link2: [0, 0, 0.06]
    axis: [0, 1, 0]
