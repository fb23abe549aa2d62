-- A failure that points to another tool.
-- If the agent comes back and the same tool works, the other was only a step on the way: a lookup or a login.
with failures as (
    select
        steps.*,
        spaced(steps.said) as spaced_words
    from steps
    anti join retries using (step)
    where
        steps.failure in ('missing', 'refusal', 'validation', 'other') and steps.said != ''
        and not says(steps.said, 'precondition')
),

-- Without a menu, the tools that the thread calls are known to exist.
known_tools as (
    select
        menu_tools.menu_hash::hugeint as place,
        tool_directory.tool_id,
        tool_directory.tool,
        tool_directory.bare_name
    from menu_tools
    inner join tool_directory using (tool_id)
    where menu_tools.menu_hash in (select failures.menu_hash from failures)
    union
    select
        thread as place,
        tool_id,
        tool,
        tool as bare_name
    from steps
    where menu_hash is null and not is_dispatched and not is_fruitless
),

good_calls as (
    select (step, tool_id) as call_key
    from steps
    where has_worked and step - 1 in (select failures.step from failures)
),

failure_words as (
    select distinct
        step,
        coalesce(menu_hash::hugeint, thread) as place,
        unnest(regexp_extract_all(said, '[a-z0-9_](?:[a-z0-9_.-]*[a-z0-9_])?|\p{Han}+')) as word
    from failures
),

-- A name that is an ordinary word counts when the text offers it as a tool, or the agent takes the hint.
named as (
    select
        failures.step,
        min(known_tools.tool) as tool,
        min(known_tools.tool_id) as tool_id
    from failure_words
    inner join known_tools
        on failure_words.place = known_tools.place and failure_words.word = lower(known_tools.bare_name)
    inner join failures on failure_words.step = failures.step
    where
        known_tools.tool_id != failures.tool_id
        and regexp_replace(failure_words.word, '[^a-z0-9]', '', 'g') not in failures.terms
        and (
            regexp_matches(known_tools.bare_name, '[_.-]|[a-z][A-Z]')
            or (failures.failure != 'missing' and (failures.step + 1, known_tools.tool_id) in (from good_calls))
            or regexp_matches(
                failures.said,
                '(use|try|call|usa|utilise|nutze|用)( the)?\W*' || failure_words.word || '|'
                || failure_words.word || '\W*(tool|instead|工具|ツール)'
            )
        )
    group by failures.step
    having count(distinct known_tools.tool_id) = 1
),

taken_hints as (
    select
        pairs.step,
        bool_or(pairs.shares_value) as shares_value
    from pairs
    inner join named on pairs.step = named.step
    inner join steps as later on pairs.later_step = later.step and named.tool_id = later.tool_id
    where pairs.has_later_worked
    group by pairs.step
)

select
    failures.step,
    if(taken_hints.step is null, 'suspected', 'confirmed') as confidence,
    named.tool as intended_tool,
    named.tool_id as intended_tool_id,
    taken_hints.step is not null as is_recovered,
    format('{} {}, which names {}.', failures.name, answer_of(failures.outcome, failures.excerpt), named.tool)
        as evidence,
    format(
        'Say in the description of {0} when {1} is the one to use, or let {0} handle this case too.',
        failures.name, named.tool
    ) as fix
from failures
inner join named on failures.step = named.step
left join taken_hints on failures.step = taken_hints.step
-- "Not found; see the list tool" is advice about the value, unless that tool then takes the same value.
where
    taken_hints.shares_value or failures.failure not in ('missing', 'validation')
    or not regexp_matches(named.tool, '(?i)list|search|find|lookup')
