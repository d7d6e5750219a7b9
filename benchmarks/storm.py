"""`solve` beside Storm: `python benchmarks/storm.py [MODEL …] [--rounds N]`.

Storm builds each model from its PRISM text, and we read its matrix. Each time then runs from the built model
to the values of all states. Storm's methods are tried at several precisions, and the fastest whose values lie
within 1e-6 of ours counts. It need not prove that; ours are certified to 1e-8. The two protocols are the
PRISM benchmark suite's (Kwiatkowska, Norman and Parker, 2012), as stormpy ships them.
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import stormpy
from scipy import sparse
from stormpy.environments import MinMaxMethod
from stormpy.examples.files import testfile_dir

import sojourn
from rounds import ROUNDS, in_turn, span
from solver import within

ACCURACY, LONGEST = 1e-6, 60
SHIPPED = Path(testfile_dir, "mdp")

TANDEM = (
    """mdp
const int N = 315;
module queues
  a : [0..N]; b : [0..N];
"""
    + "".join(
        f"""  [{name}] true -> {arrival}/3.1 : (a'=min(a+1,N)) + (1-{arrival})/3.1 : true
    + {first}/3.1 : (a'=(a>0 & b<N) ? a-1 : a) & (b'=(a>0 & b<N) ? b+1 : b)
    + (2.1-{first})/3.1 : (b'=max(b-1,0));
"""
        for name, arrival in (("admit", 1), ("thin", 0.9))
        for first in (1.4, 0.7)
    )
    + """endmodule
rewards "cost"
  [admit] true : (a + 1.5*b + (a=N ? 200 : 0)) / 3.1;
  [thin] true : (a + 1.5*b + (a=N ? 200 : 20)) / 3.1;
endrewards
"""
)
CRISS_CROSS = (
    """mdp
const int N = 60;
module queues
  a : [0..N] init N; b : [0..N] init N; c : [0..N] init N;
"""
    + "".join(
        f"""  [] {guard} -> 0.9/4.8 : (a'=min(a+1,N)) + 0.9/4.8 : (c'=min(c+1,N)) + 1/4.8 : (b'=max(b-1,0))
    + 2/4.8 : {served};
"""
        for guard, served in (
            ("a>0", "(a'=a-1) & (b'=min(b+1,N))"),
            ("c>0 | a=0", "(c'=max(c-1,0))"),
        )
    )
    + """endmodule
label "goal" = a+b+c=0;
rewards "cost" true : 1; endrewards
"""
)


def consensus(processes, bound):
    text = (SHIPPED / "coin2.nm").read_text().replace("N=2", f"N={processes}")
    text = text.replace("int K;", f"int K={bound};")
    for k in range(3, processes + 1):
        text += f"module process{k} = process1[pc1=pc{k},coin1=coin{k}] endmodule\n"
    return text + 'label "goal" = ' + " & ".join(f"pc{k + 1}=3" for k in range(processes)) + ";\n"


def firewire():
    text = (SHIPPED / "firewire.nm").read_text().replace('"elected"', '"goal"')
    return text.replace("int delay;", "int delay=36;").replace("double fast;", "double fast=0.5;")


MODELS = {
    "consensus-4": (partial(consensus, 4, 8), 'R{"steps"}min=? [F "goal"]'),
    "consensus-6": (partial(consensus, 6, 2), 'R{"steps"}min=? [F "goal"]'),
    "firewire": (firewire, 'R{"time"}min=? [F "goal"]'),
    "criss-cross": (lambda: CRISS_CROSS, 'R{"cost"}min=? [F "goal"]'),
    "tandem": (lambda: TANDEM, 'R{"cost"}min=? [LRA]'),
}


def built(text, question):
    with TemporaryDirectory() as folder:
        (file := Path(folder, "model.nm")).write_text(text)
        program = stormpy.parse_prism_program(str(file))
    asked = stormpy.parse_property(question, program)
    return stormpy.build_model(program, asked), asked


def as_ours(theirs):
    """The model, and its terminal states."""
    matrix, (rewards,) = theirs.transition_matrix, theirs.reward_models.values()
    rows = [
        [(each.column, each.value) for each in matrix.get_row(r)] for r in range(matrix.nr_rows)
    ]
    columns, chances = zip(*(entry for row in rows for entry in row), strict=True)
    transitions = sparse.csr_array((chances, columns, np.cumsum([0, *map(len, rows)])))
    owner = np.arange(theirs.nr_states).repeat(np.diff(theirs.nondeterministic_choice_indices))
    cost = np.zeros(len(owner))
    if rewards.has_state_rewards:
        cost += np.array(rewards.state_rewards)[owner]
    if rewards.has_state_action_rewards:
        cost += rewards.state_action_rewards
    model = sojourn.SMDP.from_arrays(transitions, state_index=owner, cost=cost)
    has_goal = theirs.labeling.contains_label("goal")
    return model, list(theirs.labeling.get_states("goal")) if has_goal else None


def ours(model, goal):
    solution = sojourn.solve(model, terminal=goal)
    return (solution.values if goal else solution.gains).to_numpy()


def storm(model, asked, method=None, precision=None):
    environment = stormpy.environments.default(model)
    settings = environment.solver().min_max()
    if method:
        settings.method = method
    if precision:
        settings.precision = stormpy.Rational(precision)
    return np.array(
        stormpy.model_checking(model, asked, environment=environment).get_finite_value_vector()
    )


def compare(name, rounds):
    text, question = MODELS[name]
    theirs, asked = built(text(), question)
    own = partial(ours, *as_ours(theirs))
    truth, best, least = own(), None, LONGEST
    print(f"{name}, {theirs.nr_states:,} states", flush=True)
    for method in (None, MinMaxMethod.OPTIMISTIC_VALUE_ITERATION, MinMaxMethod.POLICY_ITERATION):
        for precision in (None, 1e-8, 1e-10, 1e-12):
            peer = partial(storm, theirs, asked, method, precision)
            title = f"{method.name if method else 'its default method'} at {precision or 1e-6}"
            if not (result := within(least, peer)):
                print(f"  {title}: over {least:.2f} s", flush=True)
                break
            error = np.abs(result[1] - truth).max() / truth.max()
            print(f"  {title}: {result[0]:.2f} s, relative error {error:.0e}", flush=True)
            if error <= ACCURACY and result[0] < least:
                best, least = peer, result[0]
            if error <= ACCURACY or result[0] > least:
                break
    if best is None:
        print(f"  Sojourn {span(in_turn(own, rounds=rounds)[0])} s; Storm did not finish")
        return
    mine, peers = in_turn(own, best, rounds=rounds)
    print(
        f"  Sojourn {span(mine)} s, Storm {span(peers)} s: {span(peers / mine, 1)} times as fast",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    given = parser.parse_args()
    for each in given.models:
        compare(each, given.rounds)
