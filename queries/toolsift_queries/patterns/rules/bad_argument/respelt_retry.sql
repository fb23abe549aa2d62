-- An empty or failed call, after which the same tool worked with the same value spelt another way.
-- Other digits are another thing: the next day, or the next order.
-- `was` and `became` are structs, which the linter takes for tables.
-- noqa: disable=RF01,RF03
with spellings as (
    select
        *,
        list_sort(regexp_extract_all(was.value, '[1-9]\d*')) as numbers,
        list_sort(regexp_extract_all(became.value, '[1-9]\d*')) as later_numbers,
        nonblank(words_of(left(was.value, 120))) as words,
        nonblank(words_of(left(became.value, 120))) as later_words,
        coalesce(role, '') = 'query' as is_query
    from changed_arguments
    where
        changes <= 2 and was.folded != '' and became.folded != ''
        and coalesce(role, '') not in ('paging', 'option', 'dry_run', 'prose', 'pattern', 'command')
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
            when was.shape in ('#a', '@a') and became.kind = 'id' and contains(became.shape, '9') then true
            when was.shape = 'a' and regexp_matches(became.shape, '^(\w*[-_])?9') then true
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
        'Have {} accept other spellings of {} or offer the nearest matches, and show its form in the description.',
        steps.name, respelt.path
    ) as fix
from respelt
inner join steps on respelt.step = steps.step
