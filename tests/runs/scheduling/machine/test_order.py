from tests.runs.scheduling.machine.driver import Driver, command, signoff


def test_longest_chain_of_dependents_starts_first_and_ids_break_ties():
    driver = Driver()
    driver.submit(
        command("a-short"),
        command("b-tail", "c-middle"),
        command("c-middle", "z-root"),
        command("z-root"),
        speculate=True,
        jobs=1,
        max_executions=4,
    )
    assert driver.drain() == ["r1:z-root", "r1:c-middle", "r1:a-short", "r1:b-tail"]
    assert (driver.status("r1"), driver.runs["r1"].executions_started) == ("GREEN", 4)


def test_a_long_chain_outranks_many_direct_dependents():
    driver = Driver(slots=1)
    fans = [command(f"fan{number}", "a-wide") for number in range(5)]
    driver.submit(
        command("a-wide"), *fans, command("deep"), command("x", "deep"), command("y", "x")
    )
    assert driver.running == ["r1:deep"]


def test_a_group_of_gates_adds_nothing_to_a_chain():
    driver = Driver(slots=1)
    evals = [command(name) for name in ("a", "after-a", "b", "after-b")]
    driver.submit(*evals, gates=[[], [0], [], [4], [2]])
    assert driver.running == ["r1:a"]


def test_ready_work_starts_before_speculative_work_with_a_longer_chain():
    driver = Driver(slots=2)
    chain = [command("a"), command("b", "a"), command("c", "b")]
    driver.submit(*chain, command("z"), speculate=True)
    assert driver.running == ["r1:a", "r1:z"]


def test_ready_work_of_any_run_starts_before_speculative_work():
    driver = Driver(slots=3)
    first = driver.admit(command("up"), command("down", "up"), speculate=True)
    driver.tell(first, driver.admit(command("a"), command("b")))
    assert driver.running == ["r1:up", "r2:a", "r2:b"]


def test_a_small_run_gets_the_next_slot_behind_a_huge_one():
    driver = Driver(slots=2)
    driver.submit(*(command(f"e{number:03}") for number in range(500)))
    driver.submit(command("small1"), command("small2"))
    driver.finish("r1:e000")
    driver.finish("r2:small1")
    driver.finish("r2:small2")
    assert driver.status("r2") == "GREEN"
    assert driver.running == ["r1:e001", "r1:e002"]


def test_runs_take_turns_at_a_single_slot_even_when_one_is_a_chain():
    driver = Driver(slots=1)
    driver.submit(command("a"), command("b", "a"), command("c", "b"))
    driver.submit(command("x"), command("y"))
    assert driver.drain() == ["r1:a", "r2:x", "r1:b", "r2:y", "r1:c"]


def test_a_signoff_counts_in_the_chain_of_its_gate():
    driver = Driver(slots=1)
    driver.submit(command("a/check"), command("z/check"), signoff("z/sign", "z/check"))
    assert driver.running == ["r1:z/check"]
