-- What chains, toolsets and the plan read. A run is the part of a conversation that has one agent and one flow.

-- One row per use of a tool: one call, or several in a row within a turn.
create table tool_steps (
    conversation_id varchar,  -- as in `calls`
    call_index integer,  -- of its first call
    tool_id varchar,  -- the tool that ran: behind a dispatcher, its target
    dispatcher_id varchar,  -- the dispatcher, if there was one
    calls integer,  -- in this use
    is_first_in_run boolean,  -- count these to count the runs that used a tool
    is_first_use boolean,  -- the same for conversations
    earlier_1 varchar,  -- the tool used just before it in its turn
    earlier_2 varchar,  -- the one before that
    earlier_3 varchar,  -- and so on
    earlier_4 varchar,  -- as far back as the longest chain needs
    is_round_trip boolean,  -- the model was asked again between earlier_1 and this
    opener_id varchar,  -- the first tool of its run
    started_at timestamp,  -- as in `calls`
    agent varchar,  -- of the request that asked for it, or else its own
    flow varchar,  -- the same
    model varchar,  -- as in `calls`
    label_set bigint  -- as in `calls`
);

-- One row per run, model, menu and quarter of an hour: its requests, summed.
create table run_requests (
    conversation_id varchar,  -- as in `requests`
    opener_id varchar,  -- the first tool of the run; NULL if it called none
    menu_hash bigint,  -- as in `requests`, but NULL where that is a guess which the traces contradict
    is_from_catalog boolean,  -- the menu is a guess, made from the catalogs in force
    family varchar,  -- as in `requests`
    is_first_offer boolean,  -- count these to count the runs that had a menu
    is_first_in_run boolean,  -- count these to count runs
    shows_calls boolean,  -- as in `requests`
    requests integer,  -- how many were summed
    priced_requests integer,  -- those with a known price
    menu_fit double,  -- as in `requests`, summed
    menu_token_usd double,  -- the same
    other_tokens bigint,  -- input and output, without the tool definitions
    other_usd double,  -- the same in dollars, of the priced requests
    started_at timestamp,  -- of the first
    agent varchar,  -- as in `requests`
    flow varchar,  -- as in `requests`
    model varchar,  -- as in `requests`
    label_set bigint  -- as in `requests`
);
