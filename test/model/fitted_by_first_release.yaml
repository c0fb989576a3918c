controller: {mode: explicit, velocity_feedforward: false, gravity_compensation: false, delay: 0.013584}
joints:
  waist:
    stiffness: 299.97
    damping: 19.824
    armature: 0.14927
    passive_damping: 0.9964
    friction: 0.8008
    encoder: {delay: 0.00051445}
  shoulder:
    stiffness: 399.97
    damping: 24.769
    armature: 0.19914
    passive_damping: 1.1947
    friction: 1.2001
    encoder: {delay: 0.00051445}
  elbow:
    stiffness: 150.03
    damping: 7.9116
    armature: 0.060009
    passive_damping: 0.50205
    friction: 0.39941
    encoder: {delay: 0.00051445}
