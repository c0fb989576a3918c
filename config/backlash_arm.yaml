# Drives as hardware has them: a sampled loop, geared DC motors, and encoders that see one side of the play.
controller: {mode: explicit, rate: 1000, gravity_compensation: true}
joints:
  "*":
    backlash: 0.01
    armature: 0.05
    encoder: {resolution: 2.0e-5, delay: 0.001}
  shoulder:  # Its encoder is on the motor, so the link rests below its target by the play.
    stiffness: 600
    damping: 15
    motor: {stall_effort: 60, no_load_speed: 4}
  elbow:  # Its encoder is after the play, so the link rests on its target.
    stiffness: 200
    damping: 8
    motor: {stall_effort: 30, no_load_speed: 4}
    encoder: {side: output}
links:
  tool:
    payload: {mass: 0.5}
