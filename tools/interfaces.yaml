# The interfaces that have no wheel, as field types and names. Marked lines depend on the distribution.
# The spawner imports every service of controller_manager_msgs, so all of them are here.

control_msgs:
  msg/GripperCommand: |
    float64 position
    float64 max_effort
  msg/JointTolerance: |
    string name
    float64 position
    float64 velocity
    float64 acceleration
  msg/JointComponentTolerance: |
    uint16 X_AXIS=1
    uint16 Y_AXIS=2
    uint16 Z_AXIS=3
    uint16 TRANSLATION=4
    uint16 ROTATION=5
    string joint_name
    uint16 component
    float64 position
    float64 velocity
    float64 acceleration
  msg/JointTrajectoryControllerState: |
    std_msgs/Header header
    string[] joint_names
    trajectory_msgs/JointTrajectoryPoint reference
    trajectory_msgs/JointTrajectoryPoint feedback
    trajectory_msgs/JointTrajectoryPoint error
    trajectory_msgs/JointTrajectoryPoint output
    string[] multi_dof_joint_names
    trajectory_msgs/MultiDOFJointTrajectoryPoint multi_dof_reference
    trajectory_msgs/MultiDOFJointTrajectoryPoint multi_dof_feedback
    trajectory_msgs/MultiDOFJointTrajectoryPoint multi_dof_error
    trajectory_msgs/MultiDOFJointTrajectoryPoint multi_dof_output
    float64 speed_scaling_factor
  msg/InterfaceValue: |
    string[] interface_names
    float64[] values
  msg/DynamicJointState: |
    std_msgs/Header header
    string[] joint_names
    InterfaceValue[] interface_values
  msg/SpeedScalingFactor: |
    float64 factor
  srv/QueryTrajectoryState: |
    builtin_interfaces/Time time
    ---
    bool success
    string message
    string[] name
    float64[] position
    float64[] velocity
    float64[] acceleration
  action/FollowJointTrajectory: |
    trajectory_msgs/JointTrajectory trajectory
    trajectory_msgs/MultiDOFJointTrajectory multi_dof_trajectory
    JointTolerance[] path_tolerance
    JointComponentTolerance[] component_path_tolerance
    JointTolerance[] goal_tolerance
    JointComponentTolerance[] component_goal_tolerance
    builtin_interfaces/Duration goal_time_tolerance
    ---
    int32 SUCCESSFUL=0
    int32 INVALID_GOAL=-1
    int32 INVALID_JOINTS=-2
    int32 OLD_HEADER_TIMESTAMP=-3
    int32 PATH_TOLERANCE_VIOLATED=-4
    int32 GOAL_TOLERANCE_VIOLATED=-5
    int32 error_code
    string error_string
    ---
    std_msgs/Header header
    string[] joint_names
    trajectory_msgs/JointTrajectoryPoint desired
    trajectory_msgs/JointTrajectoryPoint actual
    trajectory_msgs/JointTrajectoryPoint error
    int32 index  # not Jazzy
    string[] multi_dof_joint_names
    trajectory_msgs/MultiDOFJointTrajectoryPoint multi_dof_desired
    trajectory_msgs/MultiDOFJointTrajectoryPoint multi_dof_actual
    trajectory_msgs/MultiDOFJointTrajectoryPoint multi_dof_error
    int32 multi_dof_index  # not Jazzy
  action/GripperCommand: |
    GripperCommand command
    ---
    float64 position
    float64 effort
    bool stalled
    bool reached_goal
    ---
    float64 position
    float64 effort
    bool stalled
    bool reached_goal
  action/ParallelGripperCommand: |
    sensor_msgs/JointState command
    ---
    sensor_msgs/JointState state
    bool stalled
    bool reached_goal
    ---
    sensor_msgs/JointState state

controller_manager_msgs:
  msg/ChainConnection: |
    string name
    string[] reference_interfaces
  msg/ControllerState: |
    string name
    string state
    string type
    bool is_async
    uint16 update_rate
    string[] claimed_interfaces
    string[] required_command_interfaces
    string[] required_state_interfaces
    bool is_chainable
    bool is_chained
    string[] exported_state_interfaces
    string[] reference_interfaces
    ChainConnection[] chain_connections
  msg/HardwareInterface: |
    string name
    string data_type
    bool is_available
    bool is_claimed
  msg/HardwareComponentState: |
    string name
    string type
    bool is_async
    uint16 rw_rate
    string class_type  # only Jazzy
    string plugin_name
    lifecycle_msgs/State state
    HardwareInterface[] command_interfaces
    HardwareInterface[] state_interfaces
  srv/LoadController: &named_request |
    string name
    ---
    bool ok
  srv/ConfigureController: *named_request
  srv/CleanupController: *named_request
  srv/UnloadController: *named_request
  srv/SwitchController: |
    int32 BEST_EFFORT=1
    int32 STRICT=2
    int32 AUTO=3
    int32 FORCE_AUTO=4
    string[] activate_controllers
    string[] deactivate_controllers
    int32 strictness
    bool activate_asap
    builtin_interfaces/Duration timeout
    ---
    bool ok
    string message
  srv/ListControllers: |
    ---
    ControllerState[] controller
  srv/ListControllerTypes: |
    ---
    string[] types
    string[] base_classes
  srv/ListHardwareComponents: |
    ---
    HardwareComponentState[] component
  srv/ListHardwareInterfaces: |
    ---
    HardwareInterface[] command_interfaces
    HardwareInterface[] state_interfaces
  srv/ReloadControllerLibraries: |
    bool force_kill
    ---
    bool ok
  srv/SetHardwareComponentState: |
    string name
    lifecycle_msgs/State target_state
    ---
    bool ok
    lifecycle_msgs/State state

simulation_interfaces:
  msg/Result: |
    uint8 RESULT_FEATURE_UNSUPPORTED=0
    uint8 RESULT_OK=1
    uint8 RESULT_NOT_FOUND=2
    uint8 RESULT_INCORRECT_STATE=3
    uint8 RESULT_OPERATION_FAILED=4
    uint8 result
    string error_message
  msg/SimulationState: |
    uint8 STATE_STOPPED=0
    uint8 STATE_PLAYING=1
    uint8 STATE_PAUSED=2
    uint8 STATE_QUITTING=3
    uint8 state
  msg/SimulatorFeatures: |
    uint8 SIMULATION_RESET=20
    uint8 SIMULATION_RESET_TIME=21
    uint8 SIMULATION_RESET_STATE=22
    uint8 SIMULATION_RESET_SPAWNED=23
    uint8 SIMULATION_STATE_GETTING=24
    uint8 SIMULATION_STATE_SETTING=25
    uint8 SIMULATION_STATE_PAUSE=26
    uint8 STEP_SIMULATION_SINGLE=31
    uint8 STEP_SIMULATION_MULTIPLE=32
    uint8 STEP_SIMULATION_ACTION=33
    uint16[] features
    string[] spawn_formats
    string custom_info
  srv/GetSimulatorFeatures: |
    ---
    SimulatorFeatures features
  srv/GetSimulationState: |
    ---
    SimulationState state
    Result result
  srv/SetSimulationState: |
    SimulationState state
    ---
    uint8 ALREADY_IN_TARGET_STATE=101
    uint8 STATE_TRANSITION_ERROR=102
    uint8 INCORRECT_TRANSITION=103
    Result result
  srv/StepSimulation: |
    uint64 steps 1
    ---
    Result result
  srv/ResetSimulation: |
    uint8 SCOPE_DEFAULT=0
    uint8 SCOPE_TIME=1
    uint8 SCOPE_STATE=2
    uint8 SCOPE_SPAWNED=4
    uint8 SCOPE_ALL=255
    uint8 scope
    ---
    Result result
  action/SimulateSteps: |
    uint64 steps
    ---
    Result result
    ---
    uint64 completed_steps
    uint64 remaining_steps

tf2_msgs:
  msg/TFMessage: |
    geometry_msgs/TransformStamped[] transforms
