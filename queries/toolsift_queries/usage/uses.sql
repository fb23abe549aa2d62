-- Which tools were used anywhere in the store, and which called names match none.

-- One row per tool that was called or dispatched to.
create or replace temp table tool_uses as
with call_groups as (
    select
        tool_id,
        target_id,
        coalesce(in_scope(started_at, agent, model, label_set), false) as is_in_scope,
        coalesce(in_window(started_at), false) as is_in_window,
        coalesce(passes('agent', agent), false) as is_by_agent,
        sum(calls) as calls,
        sum(if(started_at is null, calls, 0)) as undated_calls,
        sum(if(has_arguments_fingerprint, 0, calls)) as blind_calls,
        sum(if(outcome = 'error', calls, 0)) as error_calls,
        max(last_at) as last_at
    from summed_calls()
    group by all
),

uses as (
    select
        * exclude (tool_id, target_id),
        unnest(list_distinct([tool_id, target_id])) as used_id
    from call_groups
)

select
    used_id as tool_id,
    coalesce(sum(calls) filter (where is_in_scope), 0) as calls,
    coalesce(sum(calls) filter (where is_in_window), 0) as window_calls,
    coalesce(sum(calls) filter (where is_in_window and is_by_agent), 0) as agent_calls,
    coalesce(sum(blind_calls) filter (where is_in_window), 0) as blind_calls,
    coalesce(sum(error_calls) filter (where is_in_scope), 0) as error_calls,
    sum(error_calls) = sum(calls) as has_always_failed,
    sum(undated_calls) as undated_calls,
    sum(undated_calls) filter (where is_by_agent) as agent_undated_calls,
    max(last_at) filter (where is_by_agent) as agent_last_call_at,
    max(last_at) as last_call_at
from uses
group by used_id;

-- One row per used name, and each other tool that it may stand for.
create or replace temp table lookalikes as
with names as (
    select
        tool_id,
        server,
        regexp_extract_all(lower(bare_name), '[\pL\pN]+') as parts,
        tool_id in (select tool_versions.tool_id from tool_versions) as is_listed,
        unnest(range(1, least(len(parts), 32) + 1)) as start
    from tool_directory
),

-- Each ending of a name that starts at a separator, so that matching is a plain join.
endings as (
    select
        tool_id,
        server,
        is_listed,
        start = 1 as is_whole,
        array_to_string(parts[start:], '') as ending
    from names
)

select distinct
    called.tool_id as called_id,
    listed.tool_id
from endings as called
inner join tool_uses on called.tool_id = tool_uses.tool_id
inner join endings as listed on called.ending = listed.ending and called.tool_id <> listed.tool_id and listed.is_listed
where
    (called.is_whole and listed.is_whole and (called.server is null or listed.server is null))
    or (not called.is_listed and listed.is_whole)
    -- A menu may hold the prefix that the call lost. A name that never worked is one that the model made up.
    or (not called.is_listed and called.is_whole and not tool_uses.has_always_failed);
