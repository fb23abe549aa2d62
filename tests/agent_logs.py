"""Builders of the lines of Claude Code, Codex and MCP logs, and the questions that their tests share."""


def usage(store):
    return store.sql("select count(*), sum(input_tokens), sum(output_tokens) from llm_requests").row(0)


def calls(store, columns="tool"):
    return store.sql(f"select {columns} from tool_calls order by conversation_id, call_index").rows()


def tokens_by_day(store):
    return store.sql("select started_at::date, sum(input_tokens) from llm_requests group by 1 order by 1").rows()


def claude(role, content, *, session="s", at="2026-05-01T10:00:00Z", line=None, **message):
    message = {"role": role, "content": content, **message}
    return {"type": role, "sessionId": session, "timestamp": at, "message": message, **(line or {})}


def says(message_id, *tools, tokens=100, output=10, **options):
    blocks = [{"type": "tool_use", "id": f"{message_id}-{name}", "name": name, "input": {}} for name in tools]
    counts = {"input_tokens": tokens, "output_tokens": output}
    return claude("assistant", blocks or "Done", id=message_id, model="claude-haiku-4-5", usage=counts, **options)


def rollout(*lines, day=1):
    return [{"timestamp": f"2026-05-0{day}T10:00:00Z", "type": kind, "payload": payload} for kind, payload in lines]


def header(session, **fields):
    return "session_meta", {"id": session, **fields}


def totals(total, last=None):
    info = {"total_token_usage": {"input_tokens": total}} | (
        {"last_token_usage": {"input_tokens": last}} if last else {}
    )
    return "event_msg", {"type": "token_count", "info": info}


def asks(call_id, arguments="{}"):
    return "response_item", {"type": "function_call", "name": "shell", "arguments": arguments, "call_id": call_id}


def gets(call_id, output="fine"):
    return "response_item", {"type": "function_call_output", "call_id": call_id, "output": output}


def rpc(number, **fields):
    return {"jsonrpc": "2.0", "id": number, **fields}


def rpc_call(number, name):
    return rpc(number, method="tools/call", params={"name": name})


def rpc_text(number, text):
    return rpc(number, result={"content": [{"type": "text", "text": text}]})
