-- What each call and request cost. Tokens are the model's own, as nearly as they can be counted offline.

alter table calls add column argument_tokens integer;  -- written by the request that asked; NULL if not recorded
alter table calls add column result_tokens integer;  -- read by the next request; NULL if not recorded
alter table calls add column carried_tokens bigint;  -- its arguments and result, read again by later requests
alter table calls add column cost_usd double;  -- of those three; NULL without a price or a request
alter table calls add column result_usd float;  -- the part of that which is its result, read and carried
alter table calls add column is_asked boolean;  -- a recorded request wrote its arguments
alter table calls add column is_read boolean;  -- a recorded request read its result
alter table calls add column is_first_action boolean;  -- in its conversation, of the tool that ran and its action
alter table calls add column is_first_run boolean;  -- in its conversation, of the tool that ran
alter table calls add column latency_band smallint;  -- durations within 2% of each other share one

alter table requests add column family varchar;  -- how its model renders a definition: see `definition_sizes`
alter table requests add column counted_input_tokens bigint;  -- reported, else estimated, else its menu and results
alter table requests add column counted_output_tokens bigint;  -- reported, else its arguments and text
alter table requests add column preamble_tokens integer;  -- the provider's instructions for using tools
alter table requests add column definition_tokens integer;  -- of its menu's definitions of known size; NULL if none is
alter table requests add column definition_usd double;  -- they open the prompt, so they are the first to be cached
alter table requests add column menu_fit double;  -- the part of its menu's size that it is charged; NULL if unknown
alter table requests add column menu_token_usd double;  -- paid for each token of that size, cache and fit included
alter table requests add column argument_tokens integer;  -- in its output
alter table requests add column result_tokens integer;  -- that it was the first to read
alter table requests add column carried_tokens integer;  -- of earlier arguments and results
alter table requests add column argument_usd double;  -- NULL without a price, as the other dollars are
alter table requests add column result_usd double;  -- results end the prompt, so they are the last to be cached
alter table requests add column carried_usd double;  -- at the mean price of what lies between menu and new results
alter table requests add column output_usd double;  -- of its whole output
alter table requests add column cost_usd double;  -- of its counted input and output
alter table requests add column shows_calls boolean;  -- every call that it made is accounted for
alter table requests add column conversation_part float;  -- sums to 1 over an agent's menus in a conversation

-- One row per definition and family of models.
create table definition_sizes (
    definition_hash bigint,  -- into `definitions`
    family varchar,  -- a key of toolsift_ingest.tokens.families.FAMILIES
    tokens integer,  -- while it is in the prompt; NULL for a name alone and for a hosted tool
    prose_tokens integer,  -- the part that is descriptions
    resident_tokens integer  -- in each request that offers it: 0 if it is deferred
);

-- One row per model and provider met, either of which may be NULL.
create table models (
    model varchar,  -- as recorded
    provider varchar,  -- as recorded
    family varchar,  -- as in `definition_sizes`
    text_scale double,  -- its tokens for each o200k_base token
    preamble_tokens integer,  -- added once to a request that has tools
    context_window bigint  -- NULL if unknown
);

-- One row per model, provider, range of dates, time of day, size of prompt and service tier.
-- Prices are dollars a million tokens.
create table model_prices (
    model varchar,  -- as recorded
    provider varchar,  -- as recorded
    from_day integer,  -- days after 1970-01-01, inclusive
    until_day integer,  -- exclusive
    from_minute integer,  -- of the day in UTC, inclusive
    until_minute integer,  -- exclusive
    is_for_undated boolean,  -- in force at noon on the day of the load
    above_tokens bigint,  -- exclusive
    up_to_tokens bigint,  -- inclusive
    service_tier varchar,  -- as in `requests`
    input_price double,  -- neither read from the cache nor written to it
    output_price double,  -- reasoning included
    cache_read_price double,  -- for a hit
    cache_write_price double,  -- kept for five minutes
    cache_write_1h_price double  -- kept for an hour
);

-- Dollars for the first tokens of a prompt. A cache holds a prefix: reads come first, then long writes, then short.
create macro front_usd(tokens, bill) as
(
    tokens * bill.input_price
    + least(tokens, bill.read_end) * (bill.cache_read_price - bill.cache_write_1h_price)
    + least(tokens, bill.long_write_end) * (bill.cache_write_1h_price - bill.cache_write_price)
    + least(tokens, bill.write_end) * (bill.cache_write_price - bill.input_price)
) / 1e6;

-- The sum of two figures, which is unknown only where both are.
create macro known_sum(one, other) as coalesce(one + other, one, other);
