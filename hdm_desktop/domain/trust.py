"""What a reader has shown of themselves, as of the team's last fit."""

from dataclasses import dataclass

from hdm_desktop.domain.words import count


@dataclass(frozen=True)
class Trust:
    """`proven` readers may settle a case alone. `blank` and `hasty` count their reads that are set aside.

    While a reader is `lapsing`, each further such read is set aside as it comes. `run_limit` blank reads in
    a row would start a lapse, and they had signed `streak` at the fit.
    """

    proven: bool = False
    cases: int = 0
    blank: int = 0
    hasty: int = 0
    lapsing: bool = False
    run_limit: int = 10**9
    streak: int = 0

    def __str__(self) -> str:
        if self.blank or self.hasty:
            return "check their reading"
        return "may settle alone" if self.proven else "not yet proven"

    def warning(self, name: str) -> str:
        """For the lead; empty if there is nothing to point out."""
        faults = []
        if self.blank:
            faults.append(
                f"ticked nothing on {count(self.blank, 'case')}, far more than others' findings explain"
            )
        if self.hasty:
            faults.append(f"signed {count(self.hasty, 'case')} faster than anyone can look")
        if not faults:
            return ""
        return f"{name} {', and '.join(faults)}. Those reads settle nothing, and their cases are read again."
