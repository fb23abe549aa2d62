-- Fills the empty store `toolsift_draft` with the durable rows that are not being forgotten.
insert into toolsift_draft.meta from meta;

insert into toolsift_draft.observations from observations
where
    record_hash not in (select gone.hash from gone)
    and record_hash not in (select rewritten.record_hash from rewritten);

insert into toolsift_draft.observations select distinct * from rewritten;  -- noqa: AM04

insert into toolsift_draft.texts from texts
where text_hash in (select kept_texts.hash from kept_texts);

-- A removed trace may be all that ties two others together, so bundles stay as they are.
insert into toolsift_draft.bundles from bundles;

insert into toolsift_draft.links
from links
where
    trace_key in (select observations.trace_key from toolsift_draft.observations as observations)
    or trace_key in (select bundles.trace_key from bundles);

insert into toolsift_draft.crowded_links from crowded_links;

insert into toolsift_draft.forgotten from forgotten
union
from gone;

insert into toolsift_draft.definitions from definitions;

insert into toolsift_draft.menus from menus;

insert into toolsift_draft.catalogs from catalogs;

-- Some agents name a log after its conversation.
create temp table gone_paths as
with parts as (
    select
        path,
        unnest(regexp_extract_all(path, '[0-9A-Za-z]{8}(?:-[0-9A-Za-z]{4}){3}-[0-9A-Za-z]{12}')) as part
    from sources
    union all
    select
        path,
        parse_filename(path, true) as part
    from sources
)

select distinct path
from parts
where part in (select gone_conversations.conversation_id from gone_conversations);

insert into toolsift_draft.sources from sources
where path not in (select gone_paths.path from gone_paths);

insert into toolsift_draft.rejects from rejects
where path not in (select gone_paths.path from gone_paths);
