from toolsift.cli.doctor import doctor  # noqa: F401
from toolsift.cli.receive import receive  # noqa: F401
