-- One row per user message, as the turn that it opens.
create or replace temp table asks as
with numbered as (
    select
        conversation_id,
        thread_index,
        text_hash,
        row_number() over (partition by conversation_id, thread_index order by step_index) as turn_index
    from batch_messages
    where role = 'user'
)

select
    turn_of(numbered.conversation_id, numbered.thread_index, numbered.turn_index) as turn,
    left(texts.text, 600) as text,
    replace(lower(left(texts.text, 600)), '’', '''') as said,
    case
        when numbered.turn_index = 1 or length(texts.text) > 400 then null
        when says(said, 'change_of_mind') then null
        when says(said, 'correction') then 'correction'
        when says(said, 'approval') then null
        when says(said, 'objection') then 'objection'
        when says(said, 'grievance') then 'grievance'
        when says(said, 'news') then null
        when says(said, 'prohibition') then 'prohibition'
        when says(said, 'doubt') then 'doubt'
    end as protest
from numbered
inner join batch_texts as texts on numbered.text_hash = texts.text_hash;

-- One row per call and a call soon after it that may explain it.
create or replace temp table pairs as
with protested_threads as (
    select steps.thread
    from steps
    inner join asks on steps.turn = asks.turn
    where asks.protest is not null
),

suspects as (
    select
        step,
        thread,
        turn,
        turn_index,
        operation,
        request_index,
        terms,
        nonblank(terms) as nonblank_terms,
        is_fruitless,
        is_offered,
        is_object,
        is_write,
        kind = 'delete' as is_delete,
        kind = 'other' as has_unknown_purpose,
        kind = 'search' and (list_has_any(roles, ['query', 'prose']) or (len(terms) = 1 and roles = [''])) as is_search,
        kind = 'search' and len(terms) = 1 and contains(shapes, e'\tlabel\t') as is_search_by_label,
        unnest(range(step + 1, step + 1 + threshold('look_ahead'))) as later_step
    from steps
    where
        is_fruitless or is_write or not is_offered or keyword is not null or not is_object
        or is_search or is_search_by_label
        or thread in (from protested_threads)
),

linked as (
    select
        suspects.step,
        later.step as later_step,
        suspects.operation = later.operation as is_same_operation,
        -- Calls that one request asked for together cannot be reactions to each other.
        suspects.turn = later.turn and coalesce(suspects.request_index != later.request_index, true) as is_reaction,
        list_has_any(suspects.nonblank_terms, later.terms) or (
            suspects.is_search and later.kind = 'search' and not is_same_operation
            and len(list_filter(suspects.terms, lambda term: rewords_any(term, later.terms))) > 0
        ) as shares_value,
        case
            when later.turn_index = suspects.turn_index + 1 and asks.protest is not null then 'protest'
            when suspects.is_write and not suspects.is_fruitless and shares_value then 'after_write'
            when
                suspects.is_write
                and not suspects.is_fruitless
                and (
                    later.kind = 'list' or (later.kind = 'search' and not suspects.is_delete)
                    or (suspects.is_delete and later.kind = 'get' and later.terms = [''])
                )
                and later.step - suspects.step <= 2
                and (suspects.is_delete or later.is_structured)
                then 'after_write'
            when not is_reaction or not later.has_worked then null
            when suspects.is_fruitless and (is_same_operation or shares_value) then 'after_failure'
            when
                (suspects.is_search or (suspects.is_search_by_label and later.kind = 'search'))
                and not later.is_write and not is_same_operation and shares_value
                then 'second_search'
        end as link,
        later.has_worked as has_later_worked,
        suspects.is_write = later.is_write or not suspects.is_object or suspects.has_unknown_purpose as is_same_job
    from suspects
    inner join steps as later on suspects.later_step = later.step and suspects.thread = later.thread
    left join asks on later.turn = asks.turn
)

from linked;

-- One row per call that was tried again with success.
create or replace temp table retries as
select
    step,
    min(later_step) as later_step,
    arg_min(shares_value, later_step) as shares_value
from pairs
where is_same_operation and is_same_job and is_reaction and has_later_worked
group by step;
