-- A brief answer in words that no list holds is fruitless if the agent's next call treats it so.
update steps
set is_fruitless = true, has_worked = false
from (
    select earlier.step
    from steps as earlier
    inner join steps as later on earlier.step + 1 = later.step and earlier.turn = later.turn
    where
        earlier.is_unclear and later.has_worked and coalesce(earlier.request_index != later.request_index, true)
        and case
            -- It names another tool, and not as the next step of a job that is going well.
            when earlier.operation != later.operation
                then
                    contains(earlier.said, lower(later.tool)) and earlier.tool != later.tool
                    and (earlier.is_write = later.is_write or earlier.kind = 'other')
                    and not says(earlier.said, 'next_step')
                    and (says(earlier.said, 'refusal') or not says(earlier.said, 'success'))
                    and (
                        says(earlier.said, 'refusal') or not regexp_matches(earlier.said, '\d')
                        or (says(earlier.said, 'wrong_kind') and list_has_all(later.terms, earlier.terms))
                    )
            when earlier.call_key = later.call_key or list_has_any(later.roles, ['paging', 'dry_run']) then false
            -- The tool answers with data when it works.
            when later.is_structured and not earlier.is_structured then later.has_payload or later.items > 0
            -- The same values, spelt another way, get another answer.
            else
                not earlier.is_write and earlier.terms = later.terms and earlier.shapes != later.shapes
                and earlier.answer_hash != later.answer_hash
        end
) as setbacks
where steps.step = setbacks.step;
