"""The exceptions of samebits."""


class SamebitsError(RuntimeError):
    """Something keeps samebits from working. The message names the cause and the fix."""


class OperandTypeError(TypeError, ValueError):
    """Mixed or unsupported types. TensorFlow raises either base class, depending on the op."""
