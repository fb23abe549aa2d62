-- An empty or failed call, after which the same tool worked with the same value spelt another way.
-- Other digits are another thing: the next day, or the next order.
with spellings as (
    select
        changed.*,
        list_sort(regexp_extract_all(changed.was.value, '[1-9]\d*')) as numbers,
        list_sort(regexp_extract_all(changed.became.value, '[1-9]\d*')) as later_numbers,
        list_filter(words_of(left(changed.was.value, 120)), lambda word: word != '') as words,
        list_filter(words_of(left(changed.became.value, 120)), lambda word: word != '') as later_words,
        coalesce(changed.role, '') = 'query' as is_query
    from changed_arguments as changed
    where
        changed.changes <= 2 and changed.was.folded != '' and changed.became.folded != ''
        and coalesce(changed.role, '') not in ('paging', 'option', 'dry_run', 'prose', 'pattern', 'command')
),

respelt as (
    from spellings
    where
        was.folded = became.folded and length(was.value) <= 120
        or case
            when role = 'statement' or was.kind = 'text' or role = 'choice' then false
            -- A slip of a letter or two.
            when
                numbers = later_numbers and length(was.folded) >= 5
                and damerau_levenshtein(was.folded, became.folded) <= 1 + (length(was.folded) >= 8)::int
                then true
            when is_query then false
            -- A name where an id was wanted.
            when was.kind in ('label', 'email') and became.kind in ('id', 'number', 'date') then true
            -- A prefix or padding added or dropped, or a date in another order.
            when len(numbers) > 0 and numbers = later_numbers
                then (
                    was.kind != became.kind or regexp_matches(was.folded, '^\d+$') or len(words) != len(later_words)
                    or regexp_replace(was.folded, '\d', '', 'g') = regexp_replace(became.folded, '\d', '', 'g')
                )
            when len(numbers) > 0
                then length(was.folded) >= 6 and regexp_matches(was.folded, '^\d+$') and (
                    suffix(became.folded, ltrim(was.folded, '0')) or suffix(was.folded, became.folded)
                )
            -- The short name of a thing that has a qualified one.
            else was.kind != 'label' and len(later_words) > len(words) and list_has_all(later_words, words)
        end
    qualify row_number() over (partition by step order by path) = 1
)

select
    steps.step,
    if(respelt.was.folded = respelt.became.folded, 'confirmed', 'suspected') as confidence,
    respelt.path as parameter,
    format(
        '{} {} for {} {}, and worked with {}.',
        steps.name, answer_of(steps.outcome, steps.excerpt), respelt.path,
        quoted(respelt.was.value), quoted(respelt.became.value)
    ) as evidence,
    format(
        'Have {} accept other spellings of {} or answer with the nearest matches, and show its form in the description.',
        steps.name, respelt.path
    ) as fix
from respelt
inner join steps on respelt.step = steps.step
