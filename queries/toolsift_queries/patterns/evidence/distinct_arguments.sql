-- One row per arguments and definition in the batch.
with called as (
    select distinct
        arguments_key,
        arguments_hash,
        action,
        target_id is not null as is_dispatched,
        definition_hash,
        target_definition_hash
    from numbered_calls
)

select
    called.arguments_key,
    texts.text,
    called.action,
    called.is_dispatched,
    called.definition_hash,
    called.target_definition_hash
from called
inner join batch_texts as texts on called.arguments_hash = texts.text_hash
where texts.text is not null;
