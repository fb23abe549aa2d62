"""What a secret looks like. Patterns are RE2, which never backtracks."""

from typing import NamedTuple


class Rule(NamedTuple):
    """Masks the last group of its pattern that matched."""

    # A short piece of every match, at any depth of JSON escaping. A text with no hint is not read further.
    hint: str
    pattern: str


# The start of a word, also after an escape such as \n, \u201c or %20.
WORD = r"(?:\b|\\[nrt]|\\u[[:xdigit:]]{4}|%[[:xdigit:]]{2})"

# Credentials that their issuers make recognisable: a prefix, and what follows it.
KEY_FORMATS = {
    "1Password": (r"ops_eyJ", r"[\w+/=-]{40,}"),
    "age": (r"AGE-SECRET-KEY-1", r"[A-Z0-9]{40,}"),
    "Atlassian": (r"ATATT3", r"[\w=-]{40,}"),
    "AWS": (r"A[KS]IA", r"[A-Z0-9]{16}\b"),
    "AWS Bedrock": (r"ABSK|bedrock-api-key-", r"[A-Za-z0-9+/=]{60,}"),
    "Databricks": (r"dapi", r"[a-f0-9]{32}(?:-\d)?"),
    "DigitalOcean": (r"do[opr]_v1_", r"[a-f0-9]{64}"),
    "Docker": (r"dckr_[po]at_", r"[\w-]{20,}"),
    "Doppler": (r"dp\.(?:pt|st|sa)\.", r"[\w.-]{40,}"),
    "GitHub": (r"gh[pousr]_|github_pat_", r"\w{20,}"),
    "GitLab": (r"gl(?:pat|dt|rt|ptt|cbt|oas)-", r"[\w-]{20,}(?:\.[\w-]+)*"),
    "Google": (r"AIza|GOCSPX-|ya29\.", r"[\w-]{24,}(?:\.[\w-]+)*"),
    "Grafana": (r"glc_|glsa_", r"[\w+/=]{32,}"),
    "Groq, Hugging Face, Perplexity, Replicate, xAI": (r"gsk_|hf_|pplx-|r8_|xai-", r"[A-Za-z0-9]{30,}"),
    "JSON Web Token": (r"eyJ", r"[\w-]{8,}(?:\.[\w-]*){2,4}"),
    "LangSmith": (r"lsv2_(?:pt|sk)_", r"\w{32,}"),
    "Linear, Notion, npm": (r"lin_api_|ntn_|secret_|npm_", r"[A-Za-z0-9]{36,}"),
    "Pinecone, Tavily": (r"pcsk_|tvly-", r"[\w-]{28,}"),
    "Postman": (r"PMAK-", r"[a-f0-9-]{50,}"),
    "PyPI": (r"pypi-Ag", r"[\w-]{40,}"),
    "SendGrid": (r"SG\.", r"[\w-]{16,}\.[\w-]{16,}"),
    "Sentry": (r"sntry[su]_", r"[\w+/=]{40,}"),
    "Shopify": (r"shp(?:at|ca|pa|ss)_", r"[[:xdigit:]]{32}"),
    "Slack": (r"xox[abeprs]-|xapp-", r"[A-Za-z0-9-]{10,}"),
    "Stripe": (r"[sr]k_(?:live|test)_|whsec_", r"[A-Za-z0-9+/=]{16,}"),
    "Supabase": (r"sbp_|sb_secret_", r"[\w-]{28,}"),
    "Vault": (r"hv[sbr]\.", r"[\w-]{24,}"),
    # Anthropic, OpenAI and most gateways. A slug such as sk-learn-getting-started has no long run and stays.
    "sk-": (r"sk-", r"(?:(?:ant|proj|svcacct|admin|lf|or)-[\w-]{16,}|[\w-]{0,24}[A-Za-z0-9]{16}[\w-]*)"),
}

_PREFIXES = "|".join(prefix for prefix, _ in KEY_FORMATS.values())
_KEYS = "|".join(f"(?:{prefix}){rest}" for prefix, rest in KEY_FORMATS.values())
_QUOTED = r"""\\*['"]([^'"\\\n]{1,256})"""
_ARGUMENT = r"""[^\s'"\\]"""

RULES = {
    "key format": Rule(f"{WORD}(?:{_PREFIXES})", f"{WORD}({_KEYS})"),
    # The body ends at the footer's dashes, or wherever a length limit cut it.
    "private key": Rule(
        r"PRIVATE KEY",
        r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"((?:[\w\s+/=:,.→]|-\w|\\+[nrt/]){32,})",
    ),
    "URL password": Rule(
        r":(?:\\*/){2}[^\s/:]*:\d*[^\s\d/]",
        # Digits and then / or ? are a port and a path.
        r"""[a-z0-9]:(?:\\*/){2}[^\s/:?#"'\\\[]{0,128}:"""
        r"""(\d*(?:[^\s\d/?"\\][^\s/"\\]{0,256})?|[^\s\d"\\/][^\s"\\@]{1,128})@[\w\[$]""",
    ),
    "URL signature": Rule(
        r"(?i:sig|signature|key)=",
        r"(?i)(?:[?&]|\\u0026|&amp;)(?:(?:sig|signature|x-amz-signature|x-goog-signature)=([\w%+/=.-]{16,})"
        r"|key=([a-z0-9]{32,}))",
    ),
    "webhook": Rule(
        r"hooks\.slack\.com|discord(?:app)?\.com|api\.telegram\.org",
        r"hooks\.slack\.com/[a-z]+/([\w/-]{20,})|discord(?:app)?\.com/api/webhooks/\d+/([\w-]{20,})"
        r"|api\.telegram\.org/bot(\d+:[\w-]{30,})",
    ),
    "authorization header": Rule(
        r"(?i:authorization|bearer )",
        r"""(?i:authorization)\\*['"]?\]?[ \t]*[:=,][ \t]*\\*['"]?(?i:bearer|basic|token|bot|apikey|api-key|key|"""
        r"negotiate|ntlm) +([\w.~+/=:|-]{4,})|\b[Bb]earer +([\w.~+/=-]{7,64}\d[\w.~+/=|-]*|[\w~+=-]{24,})",
    ),
    "cookie header": Rule(
        r"(?i:cookie):",
        r"""(?i:cookie):[ \t]*([\w.%-]{1,128}=(?:"[^\s"\\,:\]}]+"|[^\r\n"'\\])+)""",
    ),
    "user and password option": Rule(
        r" (?:-u|--user|--proxy-user)[ =]*[^\s:]*:",
        rf""" (?:-u|--user|--proxy-user)[ =]*\\*['"]?[A-Za-z][^\s:'"\\]{{0,128}}:([^\s'"\\/$]{_ARGUMENT}*)""",
    ),
    "short password option": Rule(
        r"mysql|mariadb|sshpass|docker login|redis-cli",
        rf"""(?:(?:mysql|mariadb)[\w-]{{0,8}} (?:[^\n|;&"]{{0,200}}? )?-p|sshpass +-p *"""
        rf"""|docker login (?:[^\n|;&"]{{0,200}}? )?-p +|redis-cli (?:[^\n|;&"]{{0,200}}? )?-a +)"""
        rf"(?:{_QUOTED}|({_ARGUMENT}+))",
    ),
    "SQL password": Rule(
        r"(?i:identified by|password) '",
        r"""(?:(?i:identified by|(?:with|encrypted|login) password)|PASSWORD) '([^'"\\\n]{1,256})'""",
    ),
    "XML element": Rule(
        r"(?i:password|secret|api_?key)(?:>|\\+u003[eE])",
        r"""<[\w:]{0,30}(?i:password|secret|api_?key)>([^<>"\\\n]{1,512})</""",
    ),
    "password in a sentence": Rule(
        r"(?i:password|passphrase|api key) is",
        r"""(?i:password|passphrase|api key) is:? (?:`([^`"\\\n]{1,128})`|'([^\s'"\\]{1,128})'"""
        r"""|([^\s'"\\]{3,128}\d[^\s'"\\,.]*|\d[^\s'"\\,.]{5,}))""",
    ),
}

# Names are compared in lower case without separators, and by their end: DB_PASSWORD, dbPassword, x-api-key.
# Any value of these is a secret.
SECRET_NAMES = (
    *("password", "passwd", "pwd", "passphrase", "passcode", "secret", "passwort", "contrasena", "senha", "motdepasse"),
    *(f"{kind}pass" for kind in ("db", "database", "smtp", "mail", "user", "admin", "root", "ssh", "store", "redis")),
    *(f"{kind}key" for kind in ("api", "access", "secret", "private", "signing", "encryption", "master", "account")),
    *(f"{kind}key" for kind in ("subscription", "auth", "license")),
    *(f"{kind}token" for kind in ("access", "auth", "refresh", "api", "bearer", "session", "secret", "private", "bot")),
)
# A value of these is a secret if it looks random: a token can be a coin's symbol, an authorization a status.
DOUBTFUL_NAMES = (
    *("token", "auth", "authorization", "credential", "credentials", "secrets", "passwords", "apikeys", "jwt"),
    *("bearer", "cookie", "cookies", "appkey", "clientkey", "servicekey", "adminkey", "pass"),
)
# May follow a secret's name: SECRET_KEY_BASE, password_confirmation.
NAME_SUFFIXES = ("base", "base64", "b64", "confirm", "confirmation", "hash", "value", "plain", "prod", "dev", "test")
# First words of a setting about a secret.
FLAG_WORDS = frozenset({"has", "is", "use", "uses", "require", "requires", "needs", "show", "hide", "allow", "enable"})
# Tokens and keys that hold a place or an identity. Detectors tell paging from thrash by them.
PLACE_WORDS = frozenset(
    {"page", "paging", "pagination", "next", "prev", "previous", "continuation", "continue", "cursor", "sync", "delta"}
    | {"skip", "resume", "scroll", "start", "starting", "marker", "offset", "after", "before", "forward", "backward"}
    | {"idempotency", "request", "cancellation", "progress", "cache", "partition", "primary", "public", "object"}
)
# Under a secret's name, these keys hold the secret. The rest of a schema property named "password" stays.
VALUE_KEYS = frozenset({"value", "default", "const", "example", "examples"})
# These keys name what a sibling "value" is, as in a list of headers or of environment variables.
NAMING_KEYS = ("name", "key", "Name", "Key")
# What stands where a value would in declarations, documentation and output that is already redacted.
NOT_VALUES = frozenset(
    {"null", "none", "nil", "undefined", "true", "false", "yes", "no", "required", "optional", "redacted", "masked"}
    | {"str", "string", "text", "bytes", "int", "number", "bool", "boolean", "any", "object", "secretstr", "varchar"}
    | {"bearer", "basic", "await", "new", "function", "lambda", "missing", "invalid", "unset", "n/a"}
    | {"option", "options", "flag", "argument", "and", "or", "is", "to"}
)
