# For urdf/arm.urdf. Set the parameter extra_joints.grasp.enabled to false, and the box falls.
bodies:
  box: {urdf: ../urdf/box.urdf, base: floating, base_pose: [0.4791, 0, 0.3678, 0, 0, 0, 1]}
extra_joints:
  - name: grasp
    joint_type: fixed
    link1_name: tool
    link2_name: box/base
    rotation_in_link1: [0, 1, 0, 180]  # The tool points down, and the box stays upright.
