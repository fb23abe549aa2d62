-- One row per call whose arguments or result a rule looks into, with the texts that Python takes apart.
with compared as (
    select
        pairs.step,
        pairs.later_step,
        pairs.link,
        later.is_write as is_later_write,
        earlier.is_write as is_earlier_write,
        earlier.terms
    from pairs
    inner join steps as earlier on pairs.step = earlier.step
    inner join steps as later on pairs.later_step = later.step
    where pairs.link is not null
),

wanted as (
    select
        step,
        is_write and outcome = 'ok' as needs_result
    from steps
    where
        (is_fruitless and failure not in ('transient', 'permission', 'command'))
        or (
            is_write and outcome = 'ok'
            and (
                is_structured or (is_command and said != '') or regexp_matches(said, '(^|[^\w.#-])0\b|\w *[:=]\s?\S|：')
                or (is_brief and (contains(said, ' is ') or says(said, 'no_change')))
                or (kind = 'update' and strlen(said) < 120 and e'\tnumber\t' in shapes and says(said, 'success'))
            )
        )
    union all by name
    select
        step,
        false as needs_result
    from compared
    union all by name
    select
        later_step as step,
        link in ('after_write', 'protest') and is_earlier_write and not is_later_write as needs_result,
        if(needs_result, array_to_string(terms, ' '), null) as terms
    from compared
),

calls as (
    select
        step,
        bool_or(needs_result) as needs_result,
        string_agg(terms, ' ') as terms
    from wanted
    group by step
)

select
    calls.step,
    arguments.text as arguments,
    numbered_calls.action,
    numbered_calls.target_id is not null as is_dispatched,
    definitions.input_schema,
    if(calls.needs_result, results.text, null) as result,
    calls.terms  -- of the writes that it may show
from calls
inner join numbered_calls using (step)
left join definitions
    on coalesce(numbered_calls.target_definition_hash, numbered_calls.definition_hash) = definitions.definition_hash
left join batch_texts as arguments on numbered_calls.arguments_hash = arguments.text_hash
left join batch_texts as results on numbered_calls.result_hash = results.text_hash;
