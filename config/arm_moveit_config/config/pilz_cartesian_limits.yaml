cartesian_limits:
  max_trans_vel: 0.8
  max_trans_acc: 2.0
  max_trans_dec: -2.0
  max_rot_vel: 1.5
