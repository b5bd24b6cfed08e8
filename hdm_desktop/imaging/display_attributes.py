"""The attributes that say how to show a DICOM image, in forms that cannot hold free text.

An attribute is judged by its value, since a file may give it any VR. What is not listed is left out.
"""

import re
from numbers import Number

from pydicom import DataElement, Dataset
from pydicom.datadict import keyword_for_tag

_IMAGE_GROUP = 0x0028
_SHUTTERS = range(0x00181600, 0x00181625)
_OVERLAY_GROUPS = range(0x6000, 0x6020, 2)
_OTHERS = {"ImagerPixelSpacing", "SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"}
_COLOURS = ("Red", "Green", "Blue", "Alpha")
_BINARY = {
    "LUTData",
    "OverlayData",
    *(f"{colour}PaletteColorLookupTableData" for colour in _COLOURS),
    *(f"Segmented{colour}PaletteColorLookupTableData" for colour in _COLOURS),
}
_CODE_STRING = "[A-Z0-9_ ]{1,16}"
_UNITS = "US|HU|OD|MGML|Z_EFF|ED|EDW|HU_MOD|PCT"
_TERMS = {
    "Modality": _CODE_STRING,
    "BodyPartExamined": _CODE_STRING,
    "ViewPosition": _CODE_STRING,
    "PhotometricInterpretation": _CODE_STRING,
    "PatientOrientation": "([APRLHF]|LE|RT|D|V|CR|CD|M|PR|DI|PL|PA){1,3}",  # of bipeds and of quadrupeds
    "Laterality": "[RLUB]",
    "ImageLaterality": "[RLUB]",
    "ConversionType": "DV|DI|DF|WSD|SD|SI|DRW|SYN",
    "PresentationIntentType": "FOR PRESENTATION|FOR PROCESSING",
    "PresentationLUTShape": "IDENTITY|INVERSE",
    "PixelIntensityRelationship": "LIN|LOG|DISP|OTHER",
    "PixelSpacingCalibrationType": "GEOMETRY|FIDUCIAL",
    "VOILUTFunction": "LINEAR|LINEAR_EXACT|SIGMOID",
    "RescaleType": _UNITS,
    "ModalityLUTType": _UNITS,
    "ShutterShape": "RECTANGULAR|CIRCULAR|POLYGONAL|BITMAP",
    "BurnedInAnnotation": "YES|NO",
    "RecognizableVisualFeatures": "YES|NO",
    "LossyImageCompression": "00|01",
    "LossyImageCompressionMethod": r"ISO_\d{5}_\d{1,2}",
}


def display_attributes(source: Dataset) -> Dataset:
    """Without the pixels. An overlay may be text, so only one that is a shutter is kept."""
    groups = [_IMAGE_GROUP, *(g for g in _OVERLAY_GROUPS if g == source.get("ShutterOverlayGroup"))]
    kept = Dataset()
    for element in source:
        keyword = keyword_for_tag(element.tag)
        listed = keyword in _TERMS or keyword in _OTHERS
        if not (keyword and (listed or element.tag.group in groups or element.tag in _SHUTTERS)):
            continue
        if element.VR == "SQ":
            kept.add_new(element.tag, "SQ", [display_attributes(item) for item in element.value])
        elif all(_is_harmless(keyword, value) for value in _values(element)):
            kept.add(element)
    return kept


def _is_harmless(keyword: str, value: object) -> bool:
    if isinstance(value, bytes):
        return keyword in _BINARY
    if isinstance(value, str):
        return not value or bool(re.fullmatch(_TERMS.get(keyword, ""), value.strip()))
    return value is None or isinstance(value, Number)


def _values(element: DataElement) -> list[object]:
    return list(element.value) if element.VM > 1 else [element.value]
