"""Where the public tables are published, pinned by commit and hash."""

from collections.abc import Mapping
from dataclasses import dataclass

GIT_BLOB = "git-blob:"


@dataclass(frozen=True)
class DataSet:
    """Where one data set is published, and whom to credit."""

    folder: str  # its place in a data folder and in the cache
    repository: str
    commit: str
    files: Mapping[str, str]  # path in the repository to SHA-256, or to GIT_BLOB and a git blob id
    credit: str


_PAPER_REPOSITORY = (
    "fouadtrad/Leveraging-Adversarial-Samples-for-Enhanced-Classification-of-Malicious-and-Evasive-PDF-Files"
)
_PAPER_COMMIT = "df20134918360aa4f9e95fa729a5742fd599fd71"

DATA_SETS = {
    "trad2023": DataSet(
        "trad2023",
        _PAPER_REPOSITORY,
        _PAPER_COMMIT,
        {
            "Training Data.zip": "091522b5741e23ef963562b8972804dfd409cd48d31fdb3c62011fa30d213b80",
        },
        "Trad, Hussein and Chehab 2023 (CC BY 4.0)",
    ),
    "mimicus": DataSet(
        "mimicus",
        "srndic/mimicus",
        "12a4e82533d30311423c99dfd693b3f7952019f2",
        {
            "data/contagio-ben.csv": "e4a3fd61befd8ff826bd5dd3be90f75096c5587a42461e15e47a45a51434cc85",
            "data/contagio-mal.csv": "eeb74383650488bc8359dd400ef40855f8492864c0462fe5017d9fa1b2036ffc",
            "data/contagio-nopdfrate.csv": "79e59f6eee75c2c51b2f442bb1aa16e5a0339645dcdf468dc17fd736bdafca5d",
            "data/google-ben.csv": "12927c44fdd15aacfe2fe3889e19ba792e9a62b9f8859bc5f59bd03b25371cdb",
            "data/virustotal-mal.csv": "29d3c1c9330aa0d913337f1e581b124b1519b8208d92e94004e12ceae3920a58",
        },
        "Mimicus: Srndic and Laskov 2014 (GPL-3.0 repository)",
    ),
    "cic2022": DataSet(
        "cic2022",
        "bhaskarfx/data_sets",
        "09cea66d761b108ac7f4e461a520b05f118ab089",
        {
            "PDFMalware2022.csv": "3fbd0cd99ac1cdee78cd9bc1ab4fe773406e2106d74943542a9fce7978e9fba8",
        },
        "Evasive-PDFMal2022: Issakhani et al. 2022, Canadian Institute for Cybersecurity (a third-party copy)",
    ),
    "pdfrate": DataSet(
        "pdfrate",
        "csmutz/pdfrate",
        "ab5ba94f0fa73099efdcdeb98c82b45d3525e950",
        {
            "data/mimicus_F_gdkde.csv": "6e4f100b10f3caa271aa5e84d83b99f416bb8d070655d6520bec3c2b4d88728b",
            "data/mimicus_F_mimicry.csv": "fc299a2454091e06ca46c24b0688951d613429361288e8a58883ed6e1530dbcc",
            "data/reverse_mimicry_JSinject.csv": "b5bdd74ee6b3c8fc01f14d346ec3d87e82e01614db23d988d351c88e2afc7a9e",
            "data/reverse_mimicry_PDFembed.csv": "0fa5a9ef42b83cdf998f0179b9489600dcc5ae7872d113b07e569656495f35ce",
        },
        "PDFrate: Smutz and Stavrou (MIT)",
    ),
    "rit2026": DataSet(
        "rit2026",
        "Mo-Alani/RIT-PDFMal-2026",
        "303118150b64fa0167f326cfa1c68a5f49c90222",
        {
            "rit-pdfmal-2026.csv.zip": "20f6d39cd2e8911921365efe47a3bfe096831360c5922e84524dea33c8fb6fc3",
        },
        "RIT-PDFMal-2026: Alani and Damiani 2026 (MIT)",
    ),
    "susject": DataSet(
        "susject",
        "VeryBigsilver/SUSject-Mal_PDF_Detector",
        "c4fe8ecd0e1a4da4f02c6f895dfdc5ccf8f37732",
        {
            "feature_processed.csv": "0efd89e09374c8816236ec4e7cfccf1066eff962d2c161ee043e4a65f68f2951",
        },
        "SUSject Mal PDF Detector (MIT on its main branch)",
    ),
    "university": DataSet(
        "trad2023",
        _PAPER_REPOSITORY,
        _PAPER_COMMIT,
        {"University_Testing_data.zip": GIT_BLOB + "bd6c8020f03f7d8b3baadbec7013b25ecca88979"},
        "Trad, Hussein and Chehab 2023 (CC BY 4.0)",
    ),
    "generated": DataSet(
        "trad2023",
        _PAPER_REPOSITORY,
        _PAPER_COMMIT,
        {"Generated_Evasive_Samples.zip": GIT_BLOB + "47b25f10d8209a361d6cf00710a204a8825e9bda"},
        "Trad, Hussein and Chehab 2023 (CC BY 4.0)",
    ),
}
