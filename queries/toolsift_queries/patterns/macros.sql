-- Shorthands for the rules. `says` matches lower-cased text against a kind of phrase in vocabulary.toml.
create or replace temp macro says(words, kind) as regexp_matches(words, getvariable('phrases.' || kind));

create or replace temp macro stripped(words, kind) as regexp_replace(words, getvariable('phrases.' || kind), '', 'g');

create or replace temp macro counts_change(words) as
regexp_matches(words, '\b\d{1,6}\b') and says(lower(regexp_replace(words, '([a-z])([A-Z])', '\1 \2', 'g')), 'changed');

create or replace temp macro threshold(name) as getvariable('patterns.' || name);

create or replace temp macro quoted(words) as
'"' || trim(regexp_replace(left(words, 140), '\s+', ' ', 'g')) || if(length(words) > 140, '…"', '"');

create or replace temp macro nonblank(words) as list_filter(words, lambda word: word != '');

create or replace temp macro unspaced(words) as replace(words, ' ', '');

create or replace temp macro answer_of(outcome, excerpt) as
case
    when outcome = 'empty' and (coalesce(excerpt, '') = '' or excerpt[1] in ('{', '[')) then 'came back empty'
    when coalesce(excerpt, '') = '' then if(outcome = 'error', 'failed', 'gave no answer')
    else
        if(outcome = 'error', 'failed with ', 'answered ')
        || quoted(regexp_replace(excerpt, '</?tool_use_error>', '', 'g'))
end;

-- Words of any script, and numbers.
create or replace temp macro words_of(words) as string_split_regex(lower(words), '[\x00-/:-@\[-`{-\x7f，。：、「」（）]+');

-- Whether a text has a name as a word of its own. `spaced` leaves only letters, digits and underscores.
create or replace temp macro spaced(words) as ' ' || regexp_replace(lower(words), '[^a-z0-9_]+', ' ', 'g') || ' ';

create or replace temp macro mentions(spaced_words, name) as
if(regexp_matches(name, '[a-zA-Z0-9]'), contains(spaced_words, replace(spaced(name), '  ', ' ')), false);

-- Whether a folded query is one of some others with words added or dropped.
create or replace temp macro overlaps_any(query, others) as
len(list_filter(
    others,
    lambda other: least(strlen(query), strlen(other)) >= 5 and (contains(query, other) or contains(other, query))
)) > 0;

-- The same, or with its words in another order.
create or replace temp macro rewords_any(query, others) as
overlaps_any(query, others) or len(list_filter(
    others, lambda other: length(query) >= 10 and contains(other, left(query, 5)) and contains(other, right(query, 5))
)) > 0;

create or replace temp macro problem_id_of(pattern, rule, tool_id, action, parameter, intended_tool_id) as
left(md5(to_json([pattern, rule, tool_id, action, parameter, intended_tool_id])), 8);

-- Whether a user's message names what is particular to each of two tools, by the start of a word of its name.
create or replace temp macro names_own_word(message, one, other) as
len(list_filter(
    string_split(one, ' '),
    lambda word: length(word) > 2 and word not in string_split(other, ' ')
    and contains(coalesce(message, ''), left(rtrim(word, 's'), 6))
)) > 0;

create or replace temp macro stems_of(words) as
list_distinct(list_transform(
    regexp_extract_all(lower(coalesce(words, '')), '[a-zà-ÿа-я]{4,}|[一-鿿]{2}'),
    lambda word: left(rtrim(word, 's'), 5)
));

create or replace temp macro subjects_of(words) as
list_filter(stems_of(words), lambda stem: not says(stem, 'plain_stem'));

-- Whether a text has a word for what one tool is about and another is not. Each is given by its `subjects`.
create or replace temp macro speaks_of(words, one, other) as
list_has_any(stems_of(words), list_filter(one, lambda stem: stem not in other));

create or replace temp macro topic_cues(stems) as list_transform(list_distinct(stems), lambda stem: 'topic ' || stem);

create or replace temp macro content_words(words) as
regexp_extract_all(lower(left(words, 2000)), '[a-zà-ÿа-я]{4,}|\d{2,}|[ぁ-鿿가-힣]{2}');

-- Without thousands separators, or zeros after the point.
create or replace temp macro numbers_in(words) as
regexp_extract_all(regexp_replace(regexp_replace(words, '[,.](\d{3}\b)', '\1', 'g'), '[.,]0+\b', '', 'g'), '\d+');

create or replace temp macro lists_any(message, terms) as
len(list_filter(nonblank(terms), lambda term: contains(array_to_string(words_of(message), ''), term))) > 0;

-- Of each call's folded values, those that a message spells out and that not every call has.
create or replace temp macro spelt_out(message, calls) as
list_transform(
    calls,
    lambda terms: list_filter(
        terms,
        lambda term: contains(array_to_string(words_of(strip_accents(coalesce(message, ''))), ''), term)
        and term != '' and len(list_filter(calls, lambda other: term in other)) < len(calls)
        and len(list_filter(flatten(calls), lambda other: other != term and contains(other, term))) = 0
    )
);

-- Whether a user's message names something of each of several calls, and whether that tells them all apart.
create or replace temp macro names_each(message, calls) as
case when len(calls) <= 30 then list_bool_and([len(terms) > 0 for terms in spelt_out(message, calls)]) end is true;

create or replace temp macro lists_each(message, calls) as
case
    when len(regexp_extract_all(message, getvariable('phrases.listed_number'))) >= len(calls) - 1 then true
    when len(calls) > 30 then false
    else list_unique(list_filter(spelt_out(message, calls), lambda terms: len(terms) > 0)) = len(calls)
end;

-- Servers tidy what they store: case, spacing, a country code, a time zone, cents. Each side is a row of `fields`.
create or replace temp macro means_the_same(asked, shown) as
coalesce(case
    when asked.kind = 'number' and shown.kind = 'number'
        then
            len(list_filter(
                [1, 100, 0.01, 1000],
                lambda scale: abs(try_cast(asked.value as double) * scale - try_cast(shown.value as double))
                < if('.' in asked.value and '.' in shown.value and try_cast(asked.value as double) > 10, 0.051, 0.0051)
            )) > 0 or (length(asked.folded) > 6 and suffix(shown.folded, ltrim(asked.folded, '0')))
    when asked.folded = shown.folded then true
    when asked.kind = 'flag' or shown.kind = 'flag'
        then (asked.folded in ('true', '1', 'yes', 'on')) = (shown.folded in ('true', '1', 'yes', 'on'))
    when asked.folded = '' or shown.folded = '' then asked.folded = '' and shown.kind = 'null'
    when asked.kind = 'date' and shown.kind = 'date'
        then
            prefix(shown.folded, left(asked.folded, 13)) or prefix(asked.folded, shown.folded)
            or (
                regexp_matches(asked.value || ' ' || shown.value, '(Z|:\d\d[+-]\d\d:?\d\d)( |$)')
                and right(asked.value, 1) || asked.value[-6:-3] != right(shown.value, 1) || shown.value[-6:-3]
                and not (suffix(asked.value, 'Z') and suffix(shown.value, 'Z'))
                and (suffix(asked.value, 'Z') or suffix(shown.value, 'Z') or regexp_matches(asked.value, ':\d\d[+-]'))
                and abs(try_cast(left(asked.value, 10) as date) - try_cast(left(shown.value, 10) as date)) <= 1
            )
    -- A file may be read back in part, or with its lines numbered.
    when e'\n' in trim(asked.value, e'\n') and asked.kind = 'text'
        then
            length(asked.value) > 2000
            or list_bool_and(list_transform(string_split(asked.value, e'\n'), lambda line: trim(line) in shown.value))
    when asked.role = 'choice' or not regexp_matches(asked.value, '[\d ]')
        then
            (prefix(shown.folded, asked.folded) and shown.folded[length(asked.folded) + 1:] in ('d', 'ed', 'led', 's'))
            or (
                asked.role is distinct from 'choice'
                and lower(asked.value) in string_split_regex(lower(shown.value), '[-./]')
            )
    else
        contains(shown.folded, ltrim(asked.folded, '0')) or contains(lower(shown.value), lower(asked.value))
        or (asked.kind != 'text' and contains(asked.folded, shown.folded))
        or (
            regexp_matches(asked.value, '\d') and regexp_matches(asked.value, ' ')
            and regexp_extract_all(asked.value, '\d+') = regexp_extract_all(shown.value, '\d+')
            and jaro_winkler_similarity(asked.folded, shown.folded) > 0.9
        )
end, false);

-- Whether a key is another with a word of the tool's name before it: `update_deal` may return `stage` as `deal_stage`.
create or replace temp macro is_qualified(long_key, short_key, name_words) as
suffix(long_key, short_key) and left(long_key, -length(short_key)) in string_split(name_words, ' ');

-- Whether a field of a result's outer record is named after an argument, as `tags` is after `tag`.
create or replace temp macro is_list_of(shown, asked) as
rtrim(shown.key, 's') = rtrim(asked.key, 's') and shown.record <= 1;

-- A name that comes back as an id, or "tomorrow" as a date, says nothing either way.
create or replace temp macro is_comparable(asked, shown) as
shown.kind != 'masked' and (
    asked.kind = shown.kind or shown.kind = 'null' or (shown.kind = 'list' and shown.value = '0')
    or (asked.kind in ('label', 'text') and (shown.kind in ('label', 'text') or asked.key in ('name', 'title')))
    or (
        asked.role is not distinct from 'choice' and length(asked.folded) > 3
        and regexp_matches(shown.value, '^[A-Z][a-z]+$')
    )
) and (asked.folded != '' or shown.kind != 'null')
and not (asked.kind = 'id' and not regexp_matches(asked.value, '\d') and regexp_matches(shown.value, '\d'))
and not (
    regexp_matches(asked.value, '^\d+ ?[A-Za-z]+$') and regexp_matches(shown.value, '^\d+ ?[A-Za-z]+$')
    and ltrim(asked.folded, '0123456789') != ltrim(shown.folded, '0123456789')
    and not (regexp_matches(asked.value, '\d[ABDE]$') or regexp_matches(shown.value, '\d[ABDE]$'))
);

-- One row per `[[patterns.mute]]` in the settings. NULL matches anything.
create or replace temp table mutes (
    problem varchar, pattern varchar, rule varchar, tool varchar, parameter varchar, reason varchar
);

-- noqa: disable=RF03
create or replace temp macro mute_reason(its_problem, its_pattern, its_rule, its_tools, its_parameter) as (
    select min(mutes.reason)
    from mutes
    where
        coalesce(mutes.problem = its_problem, true) and coalesce(mutes.pattern = its_pattern, true)
        and coalesce(mutes.rule = its_rule, true) and coalesce(mutes.tool in its_tools, true)
        and (mutes.parameter is null or mutes.parameter = its_parameter)
);
-- noqa: enable=RF03

create or replace temp macro turn_of(conversation_id, thread_index, turn_index) as
hash(conversation_id, thread_index::text || ' ' || turn_index::text);

create or replace temp macro runs_commands(verb_kind, roles) as
coalesce(verb_kind = 'command' or (coalesce(verb_kind, 'run') = 'run' and contains(roles, 'command')), false);

create or replace temp macro key_of(spellings, fingerprints) as
(hash(spellings, fingerprints) >> 1)::bigint;
