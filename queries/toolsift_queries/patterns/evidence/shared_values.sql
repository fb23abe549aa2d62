-- One row per operation, with the stems of what it is about.
create or replace temp table topics as
with called as (
    select distinct
        operation_key,
        tool_id
    from steps
)

select
    operation_key,
    operations.description,
    subjects_of(concat_ws(' ', called.tool_id, operations.name_words, operations.description)) as subjects
from operations
inner join called using (operation_key);

-- One row per argument that says which thing a call is about. Its key values are those of the best rank that it has.
create or replace temp table subjects as
with arguments as (
    -- Whatever a search calls its words, they are its query.
    select
        fields.* replace (
            if(
                steps.kind = 'search' and (fields.role = 'prose' or (fields.role is null and len(steps.terms) = 1)),
                'query',
                fields.role
            ) as role
        )
    from fields
    inner join steps using (step)
    where fields.side = 'arguments' and fields.folded != '' and fields.kind not in ('flag', 'null', 'masked')
),

ranked as (
    select
        *,
        case
            when role in ('query', 'pattern', 'statement', 'command') then 1
            when role in ('id', 'name') then 2
            when role in ('prose', 'old', 'new', 'value') then 4
            else 3
        end as rank
    from arguments
    where coalesce(role, '') not in ('paging', 'option', 'dry_run', 'choice', 'column')
)

select
    *,  -- noqa: AM04
    rank = min(rank) over (partition by step) as is_key
from ranked;

-- One row per pair of calls that a rule compares, with the values that they share.
create or replace temp table shared_values as
with compared as (
    select
        pairs.step,
        pairs.later_step,
        subjects.value,
        subjects.path,
        subjects.is_key,
        subjects.rank,
        subjects.role,
        subjects.is_listed,
        subjects.folded in later.terms or (
            subjects.role is not distinct from 'query' and pairs.link != 'after_write' and later.kind = 'search'
            and rewords_any(subjects.folded, later.terms)
        ) as is_shared,
        contains(e'\n' || later.shapes, e'\n' || subjects.path || e'\t') as has_same_parameter,
        not is_shared and has_same_parameter as is_contradicted,
        subjects.is_key and subjects.rank = 2 and not has_same_parameter as is_renamed
    from pairs
    inner join subjects on pairs.step = subjects.step
    inner join steps as later on pairs.later_step = later.step
    where pairs.link is not null
)

select
    step,
    later_step,
    count(*) filter (is_shared) as shared,
    bool_and(is_shared) as shares_all,
    bool_and(is_shared) filter (is_key) and not bool_or(is_contradicted and rank < 4) as shares_key,
    bool_or(is_contradicted and rank = 2) as is_about_another,
    bool_or(is_contradicted and rank in (2, 3)) as has_other_values,
    bool_or(is_shared and rank < 4 and not is_listed) as shares_subject,
    coalesce(bool_and(is_shared) filter (role in ('old', 'new')), true) as shares_edit,
    min(rank) as key_rank,
    bool_or(is_shared and is_renamed) as renames_key,
    arg_min(value, (rank, -length(value), path, value)) filter (is_shared) as value
from compared
group by step, later_step;

-- One row per fruitless call, with what would show the same confusion in another conversation:
-- the shape of its key value where that is not plain words or a number, and an error that is not about the value.
create or replace temp table confusion_cues as
select
    steps.step,
    coalesce(
        list(distinct concat_ws(e'\t', subjects.path, subjects.kind, subjects.shape)) filter (
            subjects.is_key and subjects.shape not in ('', 'a', 'a a', '9', 'x') and subjects.kind != 'date'
        ),
        []
    ) || case
        when any_value(steps.failure) = 'other' and any_value(steps.said) != ''
            then [
                array_to_string(list_filter(
                    words_of(left(any_value(steps.said), 120)),
                    lambda word: not regexp_matches(word, '\d')
                    and word not in words_of(string_agg(left(subjects.value, 200), ' '))
                ), ' ')
            ]
        else []
    end as cues
from steps
inner join subjects using (step)
where steps.failure in ('missing', 'validation', 'other')
group by steps.step;
