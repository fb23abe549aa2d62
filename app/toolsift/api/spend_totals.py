"""What the requests in a window cost in all, and how far that figure can be trusted."""

from msgspec import Struct

from toolsift.plain_text import format_value


class SpendTotals(Struct, frozen=True):
    requests: int = 0
    calls: int = 0
    input_tokens: int | None = None  # As reported.
    output_tokens: int | None = None  # As reported.
    request_tokens: int = 0  # Input and output, reported or else estimated.
    estimated_tokens: int = 0  # The part of `request_tokens` that no provider reported.
    request_usd: float | None = None
    definition_tokens: int | None = None
    unbilled_tokens: int = 0  # Arguments and results that no recorded request wrote or read.
    tool_tokens: int = 0  # The part of `request_tokens` that is definitions, arguments, results and their carrying.
    tool_usd: float | None = None
    wasted_tokens: int = 0  # Of calls that findings show were wasted.
    estimated_requests: int = 0  # Reported no input.
    unmeasured_requests: int = 0  # Reported no input and recorded no messages.
    unpriced_requests: int = 0
    misread_requests: int = 0  # Their usage holds a count that toolsift does not know.
    menuless_requests: int = 0  # Their tool list is unknown.
    inferred_requests: int = 0  # Charged for a catalog's tools, having recorded no list.
    unsized_requests: int = 0  # Their list was cut, or named a tool without defining it.
    unsized_calls: int = 0  # Their arguments or result were not recorded.
    unpriced_models: list[str] = []

    @property
    def is_partial(self) -> bool:
        """Whether `request_usd` leaves something out."""
        return bool(self.unpriced_requests or self.unmeasured_requests or self.misread_requests)

    def sentence(self) -> str:
        if not self.requests:
            if not self.calls:
                return "No requests or calls to count."
            return (
                f"Arguments and results come to {self.unbilled_tokens:,} tokens. "
                "No model request was recorded, so definitions, carrying and dollars cannot be known."
            )
        if not self.request_tokens:
            return "These requests recorded no usage, messages or tool list, so their spend cannot be known."
        if not self.tool_tokens and (self.menuless_requests or self.unsized_requests or self.unsized_calls):
            return f"The requests took {self.request_tokens:,} tokens. The tools' part was not recorded."
        dollars = ""
        if self.tool_usd is not None and self.request_usd is not None:
            tools, whole = (format_value("usd", usd) for usd in (self.tool_usd, self.request_usd))
            dollars = f", {tools} of {whole}{' (partial)' if self.is_partial else ''}"
        at_least = "at least " if self.menuless_requests or self.unsized_requests or self.unsized_calls else ""
        return (
            f"Tools took {at_least}{self.tool_tokens:,} of {self.request_tokens:,} "
            f"{'estimated ' if self.estimated_tokens == self.request_tokens else ''}tokens "
            f"({self.tool_tokens / self.request_tokens:.0%}){dollars}."
        )

    def caveats(self) -> list[str]:
        """A sentence for each thing that is estimated, inferred or left out."""
        models = ", ".join(self.unpriced_models[:5])
        unpriced = f"have no price{f' ({models})' if models else ''}, so dollars are partial. Set [spend.prices]."
        notes = (
            (self.estimated_requests - self.unmeasured_requests, "reported no usage: their tokens are estimated."),
            (self.unmeasured_requests, "recorded no usage or messages: only their menus and results are counted."),
            (self.unpriced_requests, unpriced),
            (self.misread_requests, "reported a count that toolsift does not know. `toolsift doctor` names it."),
            (self.inferred_requests, "recorded no tool list: their definitions are inferred from a catalog."),
            (self.menuless_requests, "recorded no tool list, and no catalog fits them: definitions are unknown."),
            (self.unsized_requests, "recorded a cut tool list, or names without definitions: the rest is unknown."),
        )
        sentences = [f"{count:,} of {self.requests:,} requests {text}" for count, text in notes if count]
        if self.unsized_calls:
            sentences.append(f"{self.unsized_calls:,} of {self.calls:,} calls lack their arguments or result.")
        return sentences
