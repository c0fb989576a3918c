"""How much a robot and its configuration may hold, so that a refusal comes before memory or patience ends."""

MAX_ROBOT_BYTES = 16 * 2**20
MAX_CONFIG_BYTES = 2**20
MAX_NESTING = 64
MAX_XML_ELEMENTS = 500_000
MAX_YAML_VALUES = 200_000
MAX_YAML_TEXT_BYTES = 4 * 2**20
MAX_PATTERNS = 1000
MAX_PATTERN_LENGTH = 256
MAX_JOINTS = 2048
MAX_DOFS = 256
MAX_BODIES = 64
MAX_EXTRA_JOINTS = 64
