"""The formats that people keep among their documents, but that are not read."""

from knotary.model.formats import extension_of

OLD_OFFICE = {
    **dict.fromkeys([".doc", ".dot"], "it is in Word's old format. Save it as .docx"),
    **dict.fromkeys([".ppt", ".pps"], "it is in PowerPoint's old format. Save it as .pptx"),
}
_OTHERS = {
    "it is a picture. Run OCR on it, and save it as a PDF": ".bmp .gif .heic .jpeg .jpg .png .tif .tiff .webp",
    "it is a recording": ".avi .m4a .mov .mp3 .mp4 .mpeg .mpg .wav .wmv",
    "it is an Outlook folder. Export its mail as .eml, .msg or mbox": ".ost .pst",
    "it is encrypted or signed in a way that hides its text": ".gpg .p7m .pgp .rpmsg",
}
_REASONS = OLD_OFFICE | {extension: reason for reason, listed in _OTHERS.items() for extension in listed.split()}


def why_unreadable(name: str) -> str | None:
    """The reason, for a file whose name shows such a format."""
    return _REASONS.get(extension_of(name))
