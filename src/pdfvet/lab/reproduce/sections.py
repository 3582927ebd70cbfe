"""The report's sections, in order: each table's name in results.csv, its title, and what it shows."""

from typing import NamedTuple

from pdfvet.lab.reproduce.results import AUTHORS_ROWS


class Section(NamedTuple):
    """What the report says about one table."""

    table: str
    title: str
    text: str


PAPER = (
    Section("data", "The data", "Each table is split on its own: a fifth for validation, stratified by class."),
    Section(
        "2",
        "Table 2: eight learners on non-evasive rows",
        "Malware models at their defaults, trained and tested on non-evasive rows. The published LightGBM figures "
        "repeat AdaBoost's, because the authors' notebook scores the wrong model there.",
    ),
    Section(
        "3",
        "Table 3: the same learners on evasive rows",
        "The models of Table 2, tested on evasive rows. The published LightGBM figures are those of the tuned "
        "baseline, which stands under the component models; here it is at its defaults, like the rest.",
    ),
    Section(
        "4",
        "Table 4: eight learners detect evasion",
        "Trained and tested on all rows. AdaBoost differs, here and in Table 5, because scikit-learn has since removed "
        "SAMME.R, its default algorithm at the time.",
    ),
    Section("5", "Table 5: eight learners give both labels", "Accuracy counts rows with both labels right."),
    Section(
        "tuning",
        "Tuning",
        "Mean F1 over five folds of the training rows, with 500 trees. The four systems keep the paper's settings.",
    ),
    Section(
        "6",
        "Table 6: the four systems",
        "Tested on all validation rows. Adversarial, hierarchical and multilabel are the paper's Approaches 1 to 3.",
    ),
    Section(
        "components",
        "The component models, and Figure 4",
        "The hierarchical system sends each row to the baseline or to the evasive-only model. Figure 4 shows the "
        "baseline on the two validation sets.",
    ),
    Section("both-labels", "The multilabel system on both labels", "Accuracy counts rows with both labels right."),
    Section(
        "7",
        "Table 7 and Figure 5: the university network",
        "This needs the paper's University_Testing_data.zip: downloaded, in the data folder, or given by --university.",
    ),
    Section(
        "rit2026",
        "RIT-PDFMal-2026: a real-world test",
        "Recently crawled benign files, and malware. This is not the paper's Table 7. Most of the malware repeats "
        "Evasive-PDFMal2022, a source of the training rows, so it is no test on new attacks either.",
    ),
    Section("rit2026-distinct", "RIT-PDFMal-2026 without duplicates", "Each distinct row of 20 features counts once."),
    Section(
        "8",
        "Table 8 and Figure 6: regenerated evasive rows",
        "A TVAE for each class, fitted to the evasive rows that the baseline gets wrong. These rows are not the "
        "authors', so the figures agree only roughly. The published evasion rate of the hierarchical system was "
        "computed with the evasive malware model; here it is the evasion model's.",
    ),
    Section(
        AUTHORS_ROWS,
        "Table 8 on the authors' own rows",
        "This needs their Generated_Evasive_Samples.zip: downloaded, in the data folder, or given by --generated.",
    ),
)
LIMITS = (
    Section(
        "twins-together",
        "A split that keeps twins together",
        "Twins agree in all 20 features once sizes are rounded down. The systems are retrained on five folds, each of "
        "which keeps twins together, and every row is scored once. Compare with Table 6.",
    ),
    Section(
        "whole-sizes",
        "Sizes rounded down in all sources",
        "One source of evasive rows gives whole kilobytes, and the others don't, so a size can tell a row's source. "
        "Here all sizes are whole, and the systems are retrained. Compare with Table 6.",
    ),
    Section(
        "fractional-sizes",
        "Sizes as real files have them",
        "The systems of Table 6, on validation rows whose whole sizes are given a random fraction.",
    ),
    Section(
        "unseen-generator",
        "A generator fitted to rows that the systems never saw",
        "Table 8's generator learns mostly from training rows. This one learns only from the validation rows that the "
        "baseline gets wrong.",
    ),
    Section(
        "seen-generator",
        "Control: a generator fitted to as many training rows",
        "Fewer rows make another generator, so compare the table above with this one, and not with Table 8.",
    ),
    Section(
        "pdfrate-attacks",
        "Real attacks",
        "The share of the attacks published with PDFrate that each system flags. None is in the training data. An "
        "embedded PDF leaves no trace in the counts.",
    ),
    Section("benign-files", "Real benign files", "The share of harmless files that each system flags."),
    Section(
        "low-fpr",
        "Detection with few false alarms",
        "Points on each test set's ROC curve: the threshold is read off the same rows, so it is no operating point. "
        "The intervals come from 200 bootstrap samples.",
    ),
    Section(
        "forest-vote",
        "The evasion model against a forest's uncertain vote",
        "The older idea calls a file evasive when 25% to 75% of a malware forest's 500 trees vote malicious. The first "
        "four columns are on validation rows; the last two are the shares of real files that are called evasive.",
    ),
)
