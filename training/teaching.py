"""Fine-tune a teacher within its share of a run."""

from svdcnn.training.batches import Batches
from svdcnn.training.loop import Budget, Loop
from svdcnn.training.pretrained import load_encoder
from svdcnn.training.run import TEACHER, Run
from svdcnn.training.teacher import EncoderLearner, Teacher, TeacherRecipe
from svdcnn.training.tfidf import Tfidf

_SHARE = 0.2  # of the run's time


def teach(run: Run, name: str, tfidf: Tfidf, characters: int) -> Teacher:
    dataset, recipe = run.dataset, TeacherRecipe()
    run.progress(f"loading {name}", 0, 1)
    learner = EncoderLearner(*load_encoder(name), len(dataset.labels), characters).to(run.ranks.device)
    learner.start_from_examples(dataset.train)
    batches = Batches(dataset, learner.encode, recipe, tfidf.probabilities, run.seed + run.ranks.rank)
    loop = Loop(
        run, learner, batches, run.scratch(TEACHER, name, recipe, characters), "try another --teacher-model"
    )
    budget = Budget(run.steps, run.seconds and _SHARE * run.seconds, 2 * len(dataset.validation), capped=True)
    learner.load_state_dict(loop.finish("fine-tuning the teacher", budget).best)
    return Teacher(learner, tfidf, dataset)
